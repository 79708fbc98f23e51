# Fetching ClickHouse, and ./bootstrap demo-fleet.

clickhouse_cache=${XDG_CACHE_HOME:-$HOME/.cache}/opkin/clickhouse
clickhouse_server=$clickhouse_cache/usr/sbin/clickhouse-server
shard_pids=()

# The server's package is only unpacked, since installing it would start a service.
fetch_clickhouse() {
    install_packages clickhouse-common || return
    [[ -x $clickhouse_server ]] && return
    mkdir -p "$clickhouse_cache" && (cd "$clickhouse_cache" && apt-get -qq download clickhouse-server) &&
        unpack_all "$clickhouse_cache" "$clickhouse_cache"
}

is_listened_on() {
    (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# start_shard HTTP-PORT TCP-PORT FIRST-TCP-PORT
start_shard() {
    local folder=$scratch/shard-$1
    mkdir "$folder" && cp scripts/clickhouse.xml "$folder"
    HTTP_PORT=$1 TCP_PORT=$2 FIRST_TCP_PORT=$3 SECOND_TCP_PORT=$(($3 + 1)) env --chdir="$folder" \
        "$clickhouse_server" --config-file=clickhouse.xml >"$folder/log" 2>&1 &
    shard_pids+=($!)
    until is_listened_on "$1"; do
        kill -0 $! 2>/dev/null || { cat "$folder/log" >&2 && return 1; }
        sleep 0.1
    done
}

stop_fleet_demo() {
    ((${#shard_pids[@]} == 0)) || { kill -KILL "${shard_pids[@]}" && wait; } 2>/dev/null
    demo_clean_up
}

demo_fleet() {
    local port=${DEMO_PORT:-18123} host
    local urls=("http://127.0.0.1:$port" "http://127.0.0.1:$((port + 1))")
    fetch_clickhouse || { say "this needs Debian 12's clickhouse-server" && return 1; }
    prepare_demo "$@"
    trap stop_fleet_demo EXIT
    start_shard "$port" $((port + 2)) $((port + 2))
    start_shard $((port + 1)) $((port + 3)) $((port + 2))
    if [[ $EUID != 0 ]] && can_be_root; then
        demo_privilege=(sudo)
    fi
    for host in web-1:1.0 web-2:1.0 web-3:1.1; do
        demo_step operf --callgraph ./demo
        demo_step oppush --once --cluster=profiles --host="${host%:*}" --label=version="${host#*:}" "${urls[@]}"
    done
    demo_session=()
    demo_step opreport --symbols --threshold=1 "fleet:${urls[0]}"
    demo_step opreport --symbols --threshold=5 --group-by=host "fleet:${urls[0]}"
    demo_step opreport --diff label-exclude:version=1.1 label:version=1.1 --threshold=1 "fleet:${urls[0]}"
    if [[ -t 0 ]]; then
        printf '\nIn another terminal, try: %s --tui fleet:%s\n' "$tools/opreport" "${urls[0]}"
        read -rp "Press Enter to stop the servers, and remove their data. "
    fi
}
