#include "daemon/perf/perf_registers.h"
#include "daemon/unwind/frame_cursor.h"
#include "tests/unit/property.h"
#include "tests/unit/support.h"

namespace op::test {

class Arm64Test : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(Arm64Test);
    CPPUNIT_TEST(a_table_moves_the_return_address_from_the_register_to_the_stack);
    CPPUNIT_TEST(code_without_a_table_is_followed_to_its_return);
    CPPUNIT_TEST(a_call_that_never_returns_gives_no_rule);
    CPPUNIT_TEST(a_signature_is_stripped_whatever_the_size_of_an_address);
    CPPUNIT_TEST(only_the_innermost_frame_returns_through_the_register);
    CPPUNIT_TEST(perfs_registers_find_their_places);
    CPPUNIT_TEST(any_instructions_are_safe);
    CPPUNIT_TEST_SUITE_END();

    /// paciasp; stp x29, x30, [sp, #-48]!; mov x29, sp; bl; ldp x29, x30, [sp], #48; autiasp; ret
    static constexpr std::array<std::uint32_t, 7> function{0xd503233f, 0xa9bd7bfd, 0x910003fd, 0x94000100,
                                                           0xa8c37bfd, 0xd50323bf, 0xd65f03c0};

    static FrameRule compact(const std::optional<FrameRow>& row) {
        return (row ? compact_rule(*row, arm64_architecture()) : std::nullopt).value_or(FrameRule{});
    }

    static FrameRule table_rule(std::uint64_t instruction) {
        static constexpr FrameCie common{4, -8, 30, 0, false, false, {"\x0c\x1f\x00", 3}};
        constexpr std::string_view instructions{
            "\x41\x2d\x41\x0e\x30\x9d\x06\x9e\x05\x43\xde\xdd\x0e\x00\x41\x2d", 16};
        return compact(row_at({{{}, 28}, &common, instructions}, {4 * instruction}, arm64_architecture()));
    }

    static FrameRule code_rule(std::span<const std::uint32_t> code, std::uint64_t instruction,
                               bool after_call) {
        const std::string_view bytes(reinterpret_cast<const char*>(code.data()), code.size_bytes());
        const CodeReader reader{.bytes_at = [&](ElfAddress at, std::size_t size) {
            return std::string(bytes.substr(std::min(at.value, bytes.size()), size));
        }};
        return compact(arm64_architecture().row_from_code(reader, {4 * instruction}, after_call));
    }

    static void assert_rule(const FrameRule& rule, bool has_frame) {
        CPPUNIT_ASSERT(rule.kind == FrameRule::Kind::offsets && rule.cfa_register == reg::stack_pointer);
        CPPUNIT_ASSERT_EQUAL(has_frame ? 48 : 0, rule.cfa_offset);
        CPPUNIT_ASSERT_EQUAL(has_frame ? 40U : 0U, rule.return_at);
        CPPUNIT_ASSERT_EQUAL(has_frame, rule.has_frame_record);
    }

    void a_table_moves_the_return_address_from_the_register_to_the_stack() {
        for (std::uint64_t instruction = 0; instruction < function.size(); ++instruction) {
            assert_rule(table_rule(instruction), instruction >= 2 && instruction <= 4);
        }
    }

    void code_without_a_table_is_followed_to_its_return() {
        for (std::uint64_t instruction = 0; instruction < function.size(); ++instruction) {
            assert_rule(code_rule(function, instruction, false), instruction >= 2 && instruction <= 4);
        }
        assert_rule(code_rule(function, 4, true), true);
    }

    void a_call_that_never_returns_gives_no_rule() {
        CPPUNIT_ASSERT(code_rule(function, 0, true).kind == FrameRule::Kind::no_data);
    }

    void a_signature_is_stripped_whatever_the_size_of_an_address() {
        for (const unsigned bits : {39U, 47U, 48U}) {
            const std::uint64_t top = (std::uint64_t{1} << bits) - 0x10000;
            const std::array<std::uint64_t, 6> frame{7, (top - 4) | std::uint64_t{0x55} << bits};
            StackCopy stack{.abi = UserAbi::arm64, .user_bytes = std::as_bytes(std::span(frame))};
            stack.registers[reg::stack_pointer] = 0x40000;  // A fiber's.
            FrameCursor cursor(stack, top);
            CPPUNIT_ASSERT(!cursor.step(table_rule(3)));
            CPPUNIT_ASSERT(cursor.address().value == top - 4 && cursor.frame_pointer() == 7);
        }
    }

    void only_the_innermost_frame_returns_through_the_register() {
        StackCopy stack{.abi = UserAbi::arm64};
        stack.registers[reg::link] = 0x1234;
        FrameCursor cursor(stack);
        CPPUNIT_ASSERT(!cursor.step(table_rule(0)) && cursor.address().value == 0x1234);
        CPPUNIT_ASSERT(cursor.step(table_rule(0)) == Counter::truncated_no_unwind_data);
    }

    void perfs_registers_find_their_places() {
        std::vector<std::uint64_t> words{2};
        for (std::uint64_t number = 0; number <= 32; ++number) {
            words.push_back(100 + number);
        }
        RecordCursor fields({reinterpret_cast<const char*>(words.data()), 8 * words.size()});
        StackCopy stack;
        take_perf_registers(fields, EM_AARCH64, (std::uint64_t{1} << 33U) - 1, stack);
        CPPUNIT_ASSERT(stack.abi == UserAbi::arm64 && fields.rest().empty());
        CPPUNIT_ASSERT(stack.registers[reg::frame_pointer] == 129 && stack.registers[reg::link] == 130);
        CPPUNIT_ASSERT(stack.registers[reg::stack_pointer] == 131 &&
                       stack.registers[reg::program_counter] == 132);
    }

    void any_instructions_are_safe() {
        assert_property([](const std::vector<std::pair<std::uint8_t, std::uint16_t>>& changes) {
            std::vector<std::uint32_t> code;
            code.reserve(changes.size() + 1);
            for (const auto& [pick, bits] : changes) {
                code.push_back(function.at(pick % function.size()) ^ std::uint32_t{bits} << (pick % 17));
            }
            code.push_back(function.back());
            const FrameRule rule = code_rule(code, 0, false);
            RC_ASSERT(rule.cfa_register != reg::stack_pointer || rule.cfa_offset >= 0);
        });
    }
};
REGISTER_SUITE(Arm64Test);

}  // namespace op::test
