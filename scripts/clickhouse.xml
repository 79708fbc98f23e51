<!-- One shard of a two-shard ClickHouse cluster on loopback, for ./bootstrap demo-fleet and the tests. -->
<yandex>
    <logger>
        <level>warning</level>
        <console>1</console>
    </logger>
    <listen_host>127.0.0.1</listen_host>
    <http_port from_env="HTTP_PORT"/>
    <tcp_port from_env="TCP_PORT"/>
    <path>./</path>
    <timezone>Asia/Kathmandu</timezone> <!-- Far from UTC, on which nothing may depend. -->
    <mark_cache_size>268435456</mark_cache_size>
    <remote_servers>
        <profiles>
            <shard><replica><host>127.0.0.1</host><port from_env="FIRST_TCP_PORT"/></replica></shard>
            <shard><replica><host>127.0.0.1</host><port from_env="SECOND_TCP_PORT"/></replica></shard>
        </profiles>
    </remote_servers>

    <default_profile>default</default_profile>
    <profiles><default/></profiles>
    <quotas><default/></quotas>
    <users>
        <default>
            <password/>
            <networks><ip>127.0.0.1</ip></networks>
            <profile>default</profile>
            <quota>default</quota>
        </default>
    </users>
</yandex>
