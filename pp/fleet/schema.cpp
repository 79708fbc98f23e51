#include "pp/fleet/schema.h"

#include "libop/session/hosts.h"

namespace op::fleet {
namespace {

std::string stored_table(const ClickHouse& server, std::string_view name, const std::string& cluster) {
    return server.table(name) + (cluster.empty() ? "" : "_local");
}

template <class Row>
void create_table(ClickHouse& server, const std::string& cluster, const std::string& engine,
                  std::string_view shard_key) {
    const std::string stored = stored_table(server, Row::table, cluster);
    server.run(fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = {}", stored,
                           row_binary::column_list<Row>(true), engine));
    if (!cluster.empty()) {
        server.run(fmt::format(
            "CREATE TABLE IF NOT EXISTS {} AS {} ENGINE = Distributed('{}', '{}', '{}_local', {})",
            server.table(Row::table), stored, cluster, server.address().database, Row::table, shard_key));
    }
}

/// All of a recording is on one shard, which can then drop its repeats alone.
template <class Row>
void create_daily_table(ClickHouse& server, const std::string& cluster, std::string_view order,
                        unsigned granularity = 1024, std::string_view version = "") {
    create_table<Row>(
        server, cluster,
        fmt::format("ReplacingMergeTree({}) PARTITION BY day ORDER BY ({}) SETTINGS index_granularity = {}",
                    version, order, granularity),
        "recording");
}

/// Throws rather than guess: tables for one server on a shard of a cluster would split the fleet.
std::string cluster_to_create(ClickHouse& server, const SchemaOptions& options, bool is_one_of_several) {
    if (options.cluster == "") {
        return "";
    }
    const std::string& origin = server.address().origin;
    // ClickHouse's stock settings have clusters for its own tests.
    std::vector<std::string> known = server.select<std::string>(
        options.cluster ? "SELECT DISTINCT cluster FROM system.clusters"
                        : "SELECT cluster FROM system.clusters WHERE substring(cluster, 1, 5) != 'test_' "
                          "GROUP BY cluster HAVING max(shard_num) > 1 AND max(is_local) = 1");
    if (options.cluster && std::ranges::count(known, *options.cluster) == 0) {
        throw Refusal(fmt::format("{} knows no cluster called {}", origin, *options.cluster),
                      fmt::format("Name one from remote_servers in its settings: {}.", brief_list(known)));
    }
    if (!options.cluster && (is_one_of_several || !known.empty())) {
        throw Refusal(fmt::format("{} has no fleet yet, and is a shard of {}", origin,
                                  known.empty() ? "a cluster" : brief_list(known)),
                      "Name their cluster with --cluster, and give the URL of every server. For a fleet on "
                      "this server alone, give --no-cluster.");
    }
    return options.cluster.value_or("");
}

std::optional<About> find_about(ClickHouse& server) {
    const std::vector<About> rows =
        server.select<About>(fmt::format("SELECT {}, now() FROM {} ORDER BY revision DESC LIMIT 1",
                                         row_binary::column_list<AboutRow>(), server.table(AboutRow::table)));
    if (!rows.empty() && rows.front().version != schema_version) {
        throw Refusal(
            fmt::format("the fleet at {} has schema version {}, and this opkin knows only version {}",
                        server.address().origin, rows.front().version, schema_version),
            "Upgrade opkin.");
    }
    return rows.empty() ? std::nullopt : std::optional(rows.front());
}

/// Empty if it has none.
std::string engine_of_about(ClickHouse& server) {
    const std::vector<std::string> engines = server.select<std::string>(
        fmt::format("SELECT engine FROM system.tables WHERE database = '{}' AND name = '{}'",
                    server.address().database, AboutRow::table));
    return engines.empty() ? "" : engines.front();
}

}  // namespace

Nanoseconds About::kept_since() const {
    const std::uint32_t today = static_cast<std::uint16_t>(day_of(now));
    return (today - std::min(today, std::max(retention_days, 1U))) * day;
}

About read_about(ClickHouse& server) {
    const std::optional<About> about = engine_of_about(server).empty() ? std::nullopt : find_about(server);
    if (!about) {
        throw MissingTable(
            fmt::format("{} has no fleet in the database {}", server.address().origin,
                        server.address().database),
            "Send it a session with 'oppush URL', or add the right database to the URL: URL/NAME");
    }
    return *about;
}

void create_tables(ClickHouse& server, const SchemaOptions& options, bool is_one_of_several) {
    if (const std::string engine = engine_of_about(server); !engine.empty()) {
        if (engine != "Distributed" && (is_one_of_several || !options.cluster.value_or("").empty())) {
            throw Refusal(
                fmt::format("the fleet at {} was made for that server alone", server.address().origin),
                fmt::format("Give only its URL, without --cluster. Or start another database with URL/NAME, "
                            "or drop the database {} there.",
                            server.address().database));
        }
        return;
    }
    const std::string cluster = cluster_to_create(server, options, is_one_of_several);
    server.run(fmt::format("CREATE DATABASE IF NOT EXISTS `{}`", server.address().database));
    create_daily_table<SourceRow>(server, cluster, "id");
    create_daily_table<CgroupRow>(server, cluster, "id");
    create_daily_table<ContextRow>(server, cluster, "id");
    create_daily_table<ImageRow>(server, cluster, "id");
    create_daily_table<FrameRow>(server, cluster, "line = 0, image, id");
    create_daily_table<StackRow>(server, cluster, "context, id");
    create_daily_table<MinuteRow>(server, cluster, "toStartOfHour(minute), recording, minute", 8, "version");
    // It comes last, so that a set-up that was interrupted is done again.
    create_table<AboutRow>(server, cluster, "ReplacingMergeTree() ORDER BY revision", "revision");
}

About finish_setting_up(ClickHouse& server, const SchemaOptions& options) {
    std::optional<About> about = find_about(server);
    if (!about) {
        if (!options.cluster && engine_of_about(server) == "Distributed") {
            throw MissingTable(fmt::format("the fleet at {} is not wholly set up", server.address().origin),
                               "Run oppush once with --cluster, and the URL of every server.");
        }
        server.insert<AboutRow>({{.cluster = options.cluster.value_or("")}});
        about = read_about(server);
    }
    if (options.cluster && about->cluster != *options.cluster) {
        throw Refusal(fmt::format("the fleet at {} was made for the cluster {}", server.address().origin,
                                  about->cluster),
                      "Leave that option out, or start another database: URL/NAME");
    }
    if (options.retention_days && about->retention_days != *options.retention_days) {
        ++about->revision;
        about->retention_days = *options.retention_days;
        server.insert<AboutRow>({static_cast<const AboutRow&>(*about)});
    }
    return *about;
}

void drop_expired_days(ClickHouse& server, const About& about) {
    // The samples go before their names.
    for (const std::string_view name : {MinuteRow::table, StackRow::table, FrameRow::table, ImageRow::table,
                                        ContextRow::table, CgroupRow::table, SourceRow::table}) {
        const std::string table = stored_table(server, name, about.cluster);
        for (const std::uint32_t digits : server.select<std::uint32_t>(
                 fmt::format("SELECT DISTINCT toYYYYMMDD(day) FROM {} WHERE day < toDate({})", table,
                             about.kept_since() / day))) {
            server.run(fmt::format("ALTER TABLE {} DROP PARTITION ID '{}'", table, digits));
        }
    }
}

}  // namespace op::fleet
