#include "pp/fleet/schema.h"

namespace op::fleet {
namespace {

std::string stored_table(const ClickHouse& server, std::string_view name, const std::string& cluster) {
    return server.table(name) + (cluster.empty() ? "" : "_local");
}

template <class Row>
void create_table(ClickHouse& server, const std::string& cluster, std::string_view version,
                  std::string_view order, unsigned granularity) {
    const std::string stored = stored_table(server, Row::table, cluster);
    server.run(
        fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = ReplacingMergeTree({}) PARTITION BY day "
                    "ORDER BY ({}) SETTINGS index_granularity = {}",
                    stored, row_binary::column_list<Row>(true), version, order, granularity));
    if (!cluster.empty()) {
        // All of a recording is on one shard, which can then drop its repeats alone.
        server.run(
            fmt::format("CREATE TABLE IF NOT EXISTS {} AS {} ENGINE = Distributed('{}', '{}', '{}_local', "
                        "recording)",
                        server.table(Row::table), stored, cluster, server.address().database, Row::table));
    }
}

void require_cluster(ClickHouse& server, const std::string& cluster) {
    std::vector<std::string> known =
        server.select<std::string>("SELECT DISTINCT cluster FROM system.clusters");
    if (std::ranges::count(known, cluster) == 0) {
        known.resize(std::min<std::size_t>(known.size(), 20));
        throw Refusal(fmt::format("{} knows no cluster called {}", server.address().origin, cluster),
                      fmt::format("Name one from remote_servers in its settings: {}.", join(known, ", ")));
    }
}

/// `about` comes last, so that a set-up that was interrupted is done again.
void create_tables(ClickHouse& server, const SchemaOptions& options) {
    const std::string& cluster = options.cluster;
    if (!cluster.empty()) {
        require_cluster(server, cluster);
    }
    server.run(fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", server.address().database));
    create_table<SourceRow>(server, cluster, "", "id", 1024);
    create_table<CgroupRow>(server, cluster, "", "id", 1024);
    create_table<FrameRow>(server, cluster, "", "image, id", 1024);
    create_table<StackRow>(server, cluster, "", "empty(callers), program, id", 1024);
    create_table<MinuteRow>(server, cluster, "version", "toStartOfHour(minute), recording, minute", 8);
    server.run(
        fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = ReplacingMergeTree() ORDER BY revision",
                    server.table(AboutRow::table), row_binary::column_list<AboutRow>(true)));
    server.insert<AboutRow>(
        {{.retention_days = options.retention_days.value_or(default_retention_days), .cluster = cluster}});
}

}  // namespace

Nanoseconds About::kept_since() const {
    const std::uint32_t today = static_cast<std::uint16_t>(day_of(now));
    return (today - std::min(today, std::max(retention_days, 1U))) * day;
}

About read_about(ClickHouse& server) {
    const std::string& origin = server.address().origin;
    std::vector<About> rows;
    try {
        rows = server.select<About>(fmt::format("SELECT {}, now() FROM {} ORDER BY revision DESC LIMIT 1",
                                                row_binary::column_list<AboutRow>(),
                                                server.table(AboutRow::table)));
    } catch (const MissingTable&) {
        rows.clear();
    }
    if (rows.empty()) {
        throw MissingTable(
            fmt::format("{} has no fleet in the database {}", origin, server.address().database),
            "Send it a session with 'oppush URL', or add the right database to the URL: URL/NAME");
    }
    if (rows.front().version != schema_version) {
        throw Refusal(
            fmt::format("the fleet at {} has schema version {}, and this opkin knows only version {}", origin,
                        rows.front().version, schema_version),
            "Upgrade opkin.");
    }
    return rows.front();
}

About set_up(ClickHouse& server, const SchemaOptions& options, bool is_one_of_several) {
    About about;
    try {
        about = read_about(server);
    } catch (const MissingTable&) {
        if (!is_one_of_several || !options.cluster.empty()) {
            create_tables(server, options);
            about = read_about(server);
        }
    }
    if (is_one_of_several && options.cluster.empty() && about.cluster.empty()) {
        throw Refusal(fmt::format("{} has no tables for a cluster, and there are several URLs",
                                  server.address().origin),
                      "Name their cluster with --cluster, or give one URL.");
    }
    if (!options.cluster.empty() && about.cluster != options.cluster) {
        throw Refusal(fmt::format("the fleet at {} was made for {}", server.address().origin,
                                  about.cluster.empty() ? "one server" : "the cluster " + about.cluster),
                      "Leave --cluster out, or start another database: URL/NAME");
    }
    if (const std::uint32_t days = options.retention_days.value_or(about.retention_days);
        days != about.retention_days) {
        ++about.revision;
        about.retention_days = days;
        server.insert<AboutRow>({static_cast<const AboutRow&>(about)});
    }
    return about;
}

void drop_expired_days(ClickHouse& server, const About& about) {
    // The samples go before their names.
    for (const std::string_view name :
         {MinuteRow::table, StackRow::table, FrameRow::table, CgroupRow::table, SourceRow::table}) {
        const std::string table = stored_table(server, name, about.cluster);
        for (const std::uint32_t digits : server.select<std::uint32_t>(
                 fmt::format("SELECT DISTINCT toYYYYMMDD(day) FROM {} WHERE day < toDate({})", table,
                             about.kept_since() / day))) {
            server.run(fmt::format("ALTER TABLE {} DROP PARTITION ID '{}'", table, digits));
        }
    }
}

}  // namespace op::fleet
