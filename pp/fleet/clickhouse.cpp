#include "pp/fleet/clickhouse.h"

#include "libop/base/text.h"

#include <algorithm>

namespace op::fleet {
namespace {

bool is_one_of(std::uint64_t code, std::initializer_list<std::uint64_t> codes) {
    return std::ranges::count(codes, code) != 0;
}

/// Its first lines, as one.
std::string brief_message(std::string_view text, const std::string& password) {
    constexpr std::size_t max_length = 600;
    std::string message(text.substr(0, 16 * max_length));
    for (std::size_t at = 0; !password.empty() && (at = message.find(password, at)) != std::string::npos;
         at += 3) {
        message.replace(at, password.size(), "***");
    }
    std::string words;
    for (std::string_view rest = message; !trim(rest).empty() && words.size() < max_length;) {
        words += fmt::format("{}{:.200}", words.empty() ? "" : " ", take_word(rest));
    }
    return words;
}

}  // namespace

ClickHouse::ClickHouse(ServerAddress address, Credentials credentials, Nanoseconds timeout)
    : address_(std::move(address)),
      credentials_(std::move(credentials)),
      timeout_(timeout),
      http_(address_, credentials_, timeout) {}

std::string ClickHouse::table(std::string_view name) const {
    return fmt::format("`{}`.{}", address_.database, name);
}

std::string ClickHouse::select_bytes(const std::string& statement, const IdLists& lists, BlockRows block) {
    HttpRequest query{
        {{"skip_unavailable_shards", "0"}, {"max_block_size", std::to_string(static_cast<unsigned>(block))}}};
    // A server's own limits must not cut a sum short in silence.
    for (const char* limit : {"read", "group_by", "result", "timeout", "set"}) {
        query.parameters.emplace_back(fmt::format("{}_overflow_mode", limit), "throw");
    }
    for (const auto& [name, ids] : lists) {
        query.parameters.emplace_back(name + "_structure", "id UInt64");
        query.parameters.emplace_back(name + "_format", "RowBinary");
        query.files.push_back({name, {reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(Id)}});
    }
    return request(statement + " FORMAT RowBinary", std::move(query));
}

std::string ClickHouse::request(const std::string& statement, HttpRequest request) {
    request.parameters.emplace_back("query", statement);
    request.parameters.emplace_back("wait_end_of_query", "1");  // Else an error could follow a status of 200.
    HttpReply reply = http_.post(request);
    if (reply.status != 200) {
        fail(reply);
    }
    return std::move(reply.body);
}

void ClickHouse::fail(const HttpReply& reply) const {
    constexpr std::string_view start = "Code: ";
    const std::string message = brief_message(reply.body, credentials_.password);
    const std::string_view rest =
        message.starts_with(start) ? std::string_view(message).substr(start.size()) : "";
    const std::uint64_t code =
        parse_number(rest.substr(0, rest.find_first_not_of(decimal_digits))).value_or(0);
    const std::string& origin = address_.origin;
    if (reply.status == 401 || is_one_of(code, {192, 193, 194, 195, 516})) {
        throw Refusal(
            fmt::format("{} did not accept the credentials", origin),
            "Put USER:PASSWORD in a file that OPKIN_FLEET_CREDENTIALS names, or set OPKIN_FLEET_USER and "
            "OPKIN_FLEET_PASSWORD.");
    }
    if (is_one_of(code, {164, 291, 497})) {
        throw Refusal(
            fmt::format("{} does not allow that to this user: {}", origin, message),
            "Reports need SELECT, and readonly = 2 or 0. oppush needs INSERT too, and CREATE and ALTER "
            "where it makes the tables and drops old days.");
    }
    if (is_one_of(code, {60, 81}) ||
        (code == 279 && message.find("There is no table") != std::string::npos)) {
        throw MissingTable(
            fmt::format("{} lacks a table of the fleet: {}", origin, message),
            "Run oppush once with the URL of every server, and --cluster if there are several.");
    }
    if (is_one_of(code, {32, 198, 209, 210, 279})) {
        throw Error(fmt::format("a shard of {} is missing: {}", origin, message),
                    "Start it, and try again. Sums without it would be too low.");
    }
    if (code == 0) {
        throw Error(fmt::format("{} answered with status {}: {}", origin, reply.status, message),
                    "Check that this is ClickHouse's own HTTP or HTTPS port. Redirections are not followed.");
    }
    throw Error(fmt::format("{} failed: {}", origin, message),
                code == 241 ? "Choose less, with time:, host:, label: or cgroup:." : "Its log may say more.");
}

}  // namespace op::fleet
