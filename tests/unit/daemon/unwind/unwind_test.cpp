#include "daemon/pipeline/stack_table.h"
#include "daemon/unwind/dwarf_expression.h"
#include "daemon/unwind/rule_cache.h"
#include "tests/unit/property.h"
#include "tests/unit/support.h"

namespace op::test {
namespace {

using namespace std::string_view_literals;
using Kind = RegisterRule::Kind;

/// As GCC writes it: the CFA is rsp+8, and the return address lies below it.
constexpr FrameCie usual_common{.code_alignment = 1,
                                .data_alignment = -8,
                                .return_address_column = 16,
                                .instructions = "\x0c\x07\x08\x90\x01"};

std::optional<FrameRow> row_of(std::string_view instructions, std::uint64_t offset) {
    return row_at({{{0x1000}, 0x100}, &usual_common, instructions}, ElfAddress{0x1000 + offset},
                  x86_architecture(8));
}

FrameRule rule_of(std::string_view instructions, std::uint64_t offset) {
    return compact_rule(row_of(instructions, offset).value_or(FrameRow{}), x86_architecture(8))
        .value_or(FrameRule{});
}

std::string describe(const std::vector<StackFrame>& frames) {
    std::string text;
    for (const StackFrame& frame : frames) {
        text += std::to_string(number_of(frame.caller)) + ">" +
                (frame.cut_reason.empty() ? std::to_string(frame.offset.value) : frame.cut_reason) + " ";
    }
    return text;
}

}  // namespace

class UnwindTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(UnwindTest);
    CPPUNIT_TEST(each_instruction_of_a_prologue_has_its_rule);
    CPPUNIT_TEST(code_after_an_epilogue_gets_the_remembered_rule);
    CPPUNIT_TEST(damaged_instructions_give_no_row);
    CPPUNIT_TEST(a_return_address_in_a_register_needs_a_whole_row);
    CPPUNIT_TEST(the_expression_of_a_plt_depends_on_the_address);
    CPPUNIT_TEST(an_expression_says_what_it_could_not_read);
    CPPUNIT_TEST(any_bytes_are_safe_and_a_rule_agrees_with_its_row);
    CPPUNIT_TEST(a_rule_has_the_last_offset_given_for_each_register);
    CPPUNIT_TEST(stacks_share_their_outer_frames);
    CPPUNIT_TEST(a_cut_stack_shares_nothing_with_a_whole_one);
    CPPUNIT_TEST_SUITE_END();

    void each_instruction_of_a_prologue_has_its_rule() {
        // push %rbp (1 byte); mov %rsp,%rbp (3 bytes)
        constexpr std::string_view prologue = "\x41\x0e\x10\x86\x02\x43\x0d\x06";
        CPPUNIT_ASSERT_EQUAL(8, rule_of(prologue, 0).cfa_offset);
        CPPUNIT_ASSERT(rule_of(prologue, 0).saved_mask == 0);
        CPPUNIT_ASSERT_EQUAL(16, rule_of(prologue, 3).cfa_offset);
        CPPUNIT_ASSERT(rule_of(prologue, 3).cfa_register == reg::stack_pointer);
        CPPUNIT_ASSERT(rule_of(prologue, 3).saved_mask == 1 && rule_of(prologue, 3).saved_at[0] == 1);
        CPPUNIT_ASSERT(rule_of(prologue, 4).cfa_register == reg::frame_pointer);
    }

    void code_after_an_epilogue_gets_the_remembered_rule() {
        constexpr std::string_view two_exits = "\x44\x0e\x20\x48\x0a\x0e\x08\x41\x0b";
        CPPUNIT_ASSERT_EQUAL(32, rule_of(two_exits, 11).cfa_offset);
        CPPUNIT_ASSERT_EQUAL(8, rule_of(two_exits, 12).cfa_offset);
        CPPUNIT_ASSERT_EQUAL(32, rule_of(two_exits, 13).cfa_offset);
    }

    void damaged_instructions_give_no_row() {
        CPPUNIT_ASSERT(!row_of("\x0e", 0));
        CPPUNIT_ASSERT(!row_of("\x0b", 0));
        CPPUNIT_ASSERT(!row_of("\x3f\x01", 0));
        CPPUNIT_ASSERT(!row_of(std::string(1000, '\x0a'), 0));
    }

    void a_return_address_in_a_register_needs_a_whole_row() {
        const FrameRow row = row_of("\x0e\x00\x09\x10\x05"sv, 0).value_or(FrameRow{});
        CPPUNIT_ASSERT(row.registers[reg::program_counter].kind == Kind::from_register);
        CPPUNIT_ASSERT(row.registers[reg::program_counter].base == 5);
        CPPUNIT_ASSERT(!compact_rule(row, x86_architecture(8)));
    }

    void the_expression_of_a_plt_depends_on_the_address() {
        const auto cfa_at = [](std::uint64_t address) {
            UserRegisters registers{};
            registers[reg::stack_pointer] = 1000;
            registers[reg::program_counter] = address;
            return evaluate_expression("\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"sv, x86_architecture(8),
                                       registers, {}, {})
                .value;
        };
        CPPUNIT_ASSERT(cfa_at(0x102a) == 1008);
        CPPUNIT_ASSERT(cfa_at(0x102b) == 1016);
    }

    void an_expression_says_what_it_could_not_read() {
        const std::array<std::uint64_t, 2> words{7, 9};
        const StackMemory memory{8, std::as_bytes(std::span(words))};
        CPPUNIT_ASSERT(evaluate_expression("\x40\x06", x86_architecture(8), {}, memory, {}).value == 9);
        const ExpressionResult beyond = evaluate_expression("\x41\x06", x86_architecture(8), {}, memory, {});
        CPPUNIT_ASSERT(!beyond.value && beyond.unreadable == 17);
    }

    void any_bytes_are_safe_and_a_rule_agrees_with_its_row() {
        assert_property([](const std::string& bytes, std::uint8_t offset) {
            std::ignore = evaluate_expression(bytes, x86_architecture(8), {}, {}, 1);
            const std::optional<FrameRow> row = row_of(bytes, offset);
            if (const std::optional<FrameRule> rule =
                    row ? compact_rule(*row, x86_architecture(8)) : std::nullopt;
                rule && row) {
                RC_ASSERT(rule->cfa_offset == row->cfa.offset);
            }
        });
    }

    // Random bytes seldom make a rule, so these are well-formed instructions.
    void a_rule_has_the_last_offset_given_for_each_register() {
        assert_property([](const std::vector<std::tuple<std::uint8_t, std::uint8_t, bool>>& steps) {
            std::string instructions;
            FrameRule expected{.cfa_register = reg::stack_pointer, .cfa_offset = 8};
            for (const auto& [pick, number, is_cfa] : steps) {
                const std::size_t index = pick % reg::preserved.size();
                const Register chosen = reg::preserved.at(index);
                const auto offset = static_cast<std::uint8_t>(1 + number % 127);
                if (is_cfa) {  // DW_CFA_def_cfa
                    instructions += {'\x0c', static_cast<char>(chosen), static_cast<char>(offset)};
                    expected.cfa_register = chosen;
                    expected.cfa_offset = offset;
                } else {  // DW_CFA_offset
                    instructions += {static_cast<char>(0x80 + chosen), static_cast<char>(offset)};
                    expected.saved_mask |= static_cast<std::uint8_t>(1U << index);
                    expected.saved_at.at(index) = static_cast<std::int8_t>(offset - 1);
                }
            }
            const FrameRule rule = rule_of(instructions, 0);
            RC_ASSERT(rule.kind == FrameRule::Kind::offsets);
            RC_ASSERT(rule.cfa_register == expected.cfa_register && rule.cfa_offset == expected.cfa_offset);
            RC_ASSERT(rule.saved_mask == expected.saved_mask && rule.saved_at == expected.saved_at);
        });
    }

    void stacks_share_their_outer_frames() {
        StackTable table;
        const std::vector<CallSite> first{{.offset{30}}, {.offset{20}}, {.offset{10}}};
        const std::vector<CallSite> second{{.offset{31}}, {.offset{20}}, {.offset{10}}};
        const StackId id = table.intern(first, {}, 1);
        CPPUNIT_ASSERT(table.intern(second, {}, 1) != id);
        CPPUNIT_ASSERT(table.intern(first, {}, 2) == id && table.intern(first, {}, 1) == id);
        CPPUNIT_ASSERT(table.intern({}, {}, 1) == StackId::none);
        CPPUNIT_ASSERT_EQUAL(std::string("0>10 1>20 2>30 2>31 "), describe(table.take_frames()));
    }

    void a_cut_stack_shares_nothing_with_a_whole_one() {
        StackTable table;
        const std::vector<CallSite> frames{{.offset{10}}};
        const StackId whole = table.intern(frames, {}, 1);
        CPPUNIT_ASSERT(table.intern(frames, Counter::truncated_window, 1) != whole);
        CPPUNIT_ASSERT_EQUAL(std::string("0>10 0>window 2>10 "), describe(table.take_frames()));
    }
};
REGISTER_SUITE(UnwindTest);

}  // namespace op::test
