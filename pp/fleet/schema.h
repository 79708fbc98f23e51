// Makes a fleet's tables, checks their version, and drops the days that have expired.
#pragma once

#include "pp/fleet/clickhouse.h"

#include <optional>

namespace op::fleet {

inline constexpr std::uint32_t schema_version = 1;
inline constexpr std::uint32_t default_retention_days = 30;

/// The highest revision counts.
struct AboutRow {
    static constexpr std::string_view table = "about";

    std::uint32_t revision = 0;
    std::uint32_t version = schema_version;
    std::uint32_t retention_days = default_retention_days;
    std::string cluster;  ///< Empty for one server.

    void columns(auto& column) {
        column("revision", revision);
        column("version", version);
        column("retention_days", retention_days);
        column("cluster", cluster);
    }
};

struct About : AboutRow {
    DateTime now{};  ///< By the server's clock, so that a host with a wrong one cannot drop everything.

    void columns(auto& column) {
        AboutRow::columns(column);
        column("now", now);
    }
    [[nodiscard]] Nanoseconds wall_time() const { return seconds_of(now) * second; }
    [[nodiscard]] Nanoseconds kept_since() const;
};

/// Throws MissingTable if there is no fleet, and Refusal for a later schema.
[[nodiscard]] About read_about(ClickHouse& server);

struct SchemaOptions {
    std::optional<std::string> cluster;  ///< Empty for one server.
    std::optional<std::uint32_t> retention_days;
};

/// Makes the tables on this server, unless they are there.
void create_tables(ClickHouse& server, const SchemaOptions& options, bool is_one_of_several);

/// Once every server has its tables: checks them against the options, and sets the retention if that is
/// given.
[[nodiscard]] About finish_setting_up(ClickHouse& server, const SchemaOptions& options);

/// On this server alone.
void drop_expired_days(ClickHouse& server, const About& about);

}  // namespace op::fleet
