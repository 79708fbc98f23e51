#include "libop/symbols/symbol_table.h"

#include "tests/unit/property.h"

#include <algorithm>

namespace op {
namespace {

std::string name_at(const SymbolTable& table, std::uint64_t address) {
    const Symbol* symbol = table.find({address});
    return symbol != nullptr ? symbol->name : "none";
}

}  // namespace

class SymbolTableTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SymbolTableTest);
    CPPUNIT_TEST(symbol_covers_its_bytes_and_no_more);
    CPPUNIT_TEST(symbol_may_reach_the_top_of_memory);
    CPPUNIT_TEST(table_never_overlaps_and_agrees_with_a_plain_search);
    CPPUNIT_TEST_SUITE_END();

    void symbol_covers_its_bytes_and_no_more() {
        const SymbolTable table({{{20}, 4, "b"}, {{10}, 100, "a"}, {{20}, 9, "alias"}, {{12}, 0, "label"}});
        CPPUNIT_ASSERT(name_at(table, 9) == "none");
        CPPUNIT_ASSERT(name_at(table, 10) == "a");
        CPPUNIT_ASSERT(name_at(table, 19) == "a");
        CPPUNIT_ASSERT(name_at(table, 20) == "b");
        CPPUNIT_ASSERT(name_at(table, 23) == "b");
        CPPUNIT_ASSERT(name_at(table, 24) == "none");
    }

    void symbol_may_reach_the_top_of_memory() {
        const SymbolTable table({{{UINT64_MAX - 1}, 100, "top"}});
        CPPUNIT_ASSERT(name_at(table, UINT64_MAX) == "top");
        CPPUNIT_ASSERT(name_at(table, 0) == "none");
    }

    void table_never_overlaps_and_agrees_with_a_plain_search() {
        test::assert_property([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& extents) {
            std::vector<Symbol> given;
            given.reserve(extents.size());
            for (const auto& [start, size] : extents) {
                given.push_back({{start}, size % 16U, std::to_string(given.size())});
            }
            const SymbolTable table(given);
            const auto overlap = [](const Symbol& left, const Symbol& right) {
                return left.start + left.size > right.start;
            };
            RC_ASSERT(std::ranges::adjacent_find(table.symbols(), overlap) == table.symbols().end());

            for (std::uint64_t address = 0; address < 280; ++address) {
                Symbol nearest;
                for (const Symbol& symbol : given) {
                    if (symbol.size != 0 && symbol.start.value <= address &&
                        (nearest.size == 0 || symbol.start > nearest.start)) {
                        nearest = symbol;
                    }
                }
                RC_ASSERT(name_at(table, address) ==
                          (address < nearest.start.value + nearest.size ? nearest.name : "none"));
            }
        });
    }
};
REGISTER_SUITE(SymbolTableTest);

}  // namespace op
