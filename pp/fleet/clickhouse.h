// Statements for one ClickHouse server, in the SQL that every release from 18.16 on accepts.
//
// Only our own words, numbers and plain names go into a statement. Everything else is sent beside it, as
// rows.
#pragma once

#include "pp/fleet/fleet_tables.h"
#include "pp/fleet/http_client.h"

#include <fmt/format.h>

#include <map>
#include <span>

namespace op::fleet {

/// The database or one of its tables is not there.
class MissingTable : public Error {
public:
    using Error::Error;
};

/// Temporary tables by name, each with the one column `id`.
using IdLists = std::map<std::string, std::vector<Id>>;

/// How many rows a server reads at a time. It is quickest with a block that fits in the CPU's cache.
enum class BlockRows : std::uint16_t {
    of_samples = 64,  ///< Each has thousands, in arrays.
    small = 8192,
};

/// Every call throws if the server, or any shard that it needs, fails.
class ClickHouse {
public:
    ClickHouse(ServerAddress address, Credentials credentials, Nanoseconds timeout);

    /// For another thread.
    [[nodiscard]] ClickHouse connect_again() const { return {address_, credentials_, timeout_}; }

    [[nodiscard]] const ServerAddress& address() const { return address_; }
    /// "`DATABASE`.NAME"
    [[nodiscard]] std::string table(std::string_view name) const;

    void run(const std::string& statement) { request(statement, {}); }

    /// The statement must give the row's columns, with their types.
    template <class Row>
    [[nodiscard]] std::vector<Row> select(const std::string& statement, const IdLists& lists = {},
                                          BlockRows block = BlockRows::small, const Row& blank = {}) {
        return row_binary::read_rows(select_bytes(statement, lists, block), blank);
    }

    /// It returns once the rows are on their shard.
    template <class Row>
    void insert(const std::vector<Row>& rows) {
        row_binary::Writer writer;
        for (const Row& row : rows) {
            writer.write(row);
        }
        if (!rows.empty()) {
            request(fmt::format("INSERT INTO {} ({}) FORMAT RowBinary", table(Row::table),
                                row_binary::column_list<Row>()),
                    {{{"insert_distributed_sync", "1"}}, std::move(writer.bytes)});
        }
    }

private:
    std::string select_bytes(const std::string& statement, const IdLists& lists, BlockRows block);
    std::string request(const std::string& statement, HttpRequest request);
    [[noreturn]] void fail(const HttpReply& reply) const;

    ServerAddress address_;
    Credentials credentials_;
    Nanoseconds timeout_;
    HttpClient http_;
};

}  // namespace op::fleet
