#include "daemon/runtimes/jvm/packed_numbers.h"
#include "daemon/runtimes/jvm/safepoints.h"
#include "daemon/runtimes/jvm/vm_counters.h"
#include "daemon/runtimes/python/python_code.h"
#include "daemon/runtimes/python/python_groups.h"
#include "tests/unit/daemon/runtimes/python_walker.h"
#include "tests/unit/daemon/runtimes/toy_jvm.h"
#include "tests/unit/support.h"

namespace op::test {
namespace {

using namespace std::literals;

/// As in 3.11, with small offsets.
constexpr opkin_python toy_python{.first_interpreter = 8,
                                  .code_type = 99,
                                  .interpreter_threads = 8,
                                  .anchors = OPKIN_CFRAME_BEFORE_GROUP,
                                  .object_size = 8,
                                  .thread_bytes = 24,
                                  .thread_id = 8,
                                  .thread_cframe = 16,
                                  .cframe_previous = 8,
                                  .frame_bytes = 24,
                                  .frame_code = 8,
                                  .frame_instruction = 16,
                                  .code_bytes = 48,
                                  .code_name = 16,
                                  .code_file = 24,
                                  .code_first_line = 32,
                                  .code_lines = 40,
                                  .code_bytecode = 48,
                                  .bytes_data = 16,
                                  .string_state = 8,
                                  .string_ascii_data = 16};

/// One thread, in which the evaluator has been called twice: f has called g.
std::string toy_python_memory() {
    std::string memory;
    const auto put_words = [&](std::uint64_t address, std::initializer_list<std::uint64_t> words) {
        for (const std::uint64_t word : words) {
            put(memory, std::exchange(address, address + 8), word);
        }
    };
    put_words(8, {0x10, 0, 0x20, 0, 1, 0x700});
    put_words(0x700, {0x100, 0x780});
    put_words(0x780, {0x140, 0x40});
    put_words(0x100, {0x140, 0x200, 0x230});
    put_words(0x140, {0, 0x240, 0x272});
    put_words(0x200, {99, 2, 0x300, 0x340, 7, 0x360});
    put_words(0x240, {99, 2, 0x320, 0x340, 3, 0x360});
    put_words(0x300, {1, 25, 'g'});
    put_words(0x320, {1, 25, 'f'});
    put_words(0x340, {1, 25, 'x'});
    put_words(0x360, {0, 6});
    put(memory, 0x370, "\xd8\0\0\xe0\0\0"sv);
    return memory;
}

class RuntimesTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(RuntimesTest);
    CPPUNIT_TEST(python_code_is_sent_once_and_again_when_its_name_changes);
    CPPUNIT_TEST(a_cframe_that_is_not_filled_in_yet_costs_only_its_own_group);
    CPPUNIT_TEST(an_entry_frame_ends_its_group_whatever_its_link);
    CPPUNIT_TEST(a_generator_without_its_link_is_not_taken_for_the_outermost_frame);
    CPPUNIT_TEST(frames_in_a_cycle_end_at_the_limit);
    CPPUNIT_TEST(python_3_10_pairs_its_lists_from_the_outside);
    CPPUNIT_TEST(groups_go_to_the_frames_that_hold_their_anchors);
    CPPUNIT_TEST(groups_beyond_the_copy_are_placed_only_if_they_count_off);
    CPPUNIT_TEST(hotspots_numbers_in_both_forms);
    CPPUNIT_TEST(a_lambdas_class_has_the_same_name_in_every_run);
    CPPUNIT_TEST(a_compiled_loop_has_the_scopes_of_its_own_safepoint);
    CPPUNIT_TEST(code_that_is_being_installed_is_not_read);
    CPPUNIT_TEST(a_counter_that_the_jvm_makes_later_is_found);
    CPPUNIT_TEST(an_unknown_jvm_is_refused);
    CPPUNIT_TEST_SUITE_END();

    /// Such as "f:4 |", with a bar for an anchor and "?" for what is unknown.
    static std::string text_of(const PythonWalk& walk, PythonCodeCache& cache) {
        std::ranges::for_each(walk.code, [&](const std::string& record) { cache.add(record); });
        std::string text;
        for (const opkin_python_frame& frame : walk.frames) {
            PythonCode* code = cache.find(frame.value);
            if (frame.is_anchor != 0 || code == nullptr) {
                text += frame.is_anchor != 0 ? "| " : "? ";
            } else {
                text += code->function().name + ":" +
                        std::to_string(code->line_of(frame.instruction, false)) + " ";
            }
        }
        return text;
    }

    static std::vector<UserFrame> frames_at(std::initializer_list<std::uint64_t> stack_pointers) {
        std::vector<UserFrame> frames;
        for (const std::uint64_t pointer : stack_pointers) {
            frames.push_back({.line = static_cast<std::uint32_t>(frames.size()), .stack_pointer = pointer});
        }
        return frames;
    }

    void python_code_is_sent_once_and_again_when_its_name_changes() {
        PythonWalker walker(toy_python);
        PythonCodeCache cache;
        std::string memory = toy_python_memory();
        CPPUNIT_ASSERT_EQUAL("| g:8 | f:6 "s, text_of(walker.walk(memory, 1), cache));
        CPPUNIT_ASSERT(walker.walk(memory, 1).code.empty());
        CPPUNIT_ASSERT(walker.walk(memory, 2).frames.empty());
        put(memory, 0x310, "h");
        CPPUNIT_ASSERT_EQUAL("| h:8 | f:6 "s, text_of(walker.walk(memory, 1), cache));
    }

    void a_cframe_that_is_not_filled_in_yet_costs_only_its_own_group() {
        PythonCodeCache cache;
        std::string memory = toy_python_memory();
        put(memory, 0x700, 0x300);
        const PythonWalk walk = PythonWalker(toy_python).walk(memory, 1);
        CPPUNIT_ASSERT_EQUAL("| | f:6 "s, text_of(walk, cache));
        CPPUNIT_ASSERT_EQUAL(0U, walk.flags);

        memory = toy_python_memory();
        put(memory, 0x240, 98);
        CPPUNIT_ASSERT_EQUAL(OPKIN_PYTHON_BROKEN, PythonWalker(toy_python).walk(memory, 1).flags);
    }

    /// As in 3.12, where each group ends in an entry frame.
    static opkin_python add_entry_frames(std::string& memory) {
        opkin_python python = toy_python;
        python.frame_owner = 23;
        for (const std::uint64_t frame : {0x100U, 0x140U}) {
            put(memory, frame, frame + 0x20);
            put(memory, frame + 0x20 + python.frame_owner, "\3");
        }
        put(memory, 0x120, 0x140);
        return python;
    }

    static std::string text_of_whole(const opkin_python& python, const std::string& memory) {
        PythonCodeCache cache;
        const PythonWalk walk = PythonWalker(python).walk(memory, 1);
        return walk.flags == 0 ? text_of(walk, cache) : "broken";
    }

    void an_entry_frame_ends_its_group_whatever_its_link() {
        std::string memory = toy_python_memory();
        const opkin_python python = add_entry_frames(memory);
        put(memory, 0x120, 0x300);
        CPPUNIT_ASSERT_EQUAL("| g:8 | f:6 "s, text_of_whole(python, memory));
    }

    void a_generator_without_its_link_is_not_taken_for_the_outermost_frame() {
        std::string memory = toy_python_memory();
        opkin_python python = add_entry_frames(memory);
        put(memory, 0x100, std::string(8, 0));
        CPPUNIT_ASSERT_EQUAL("| g:8 ? | f:6 "s, text_of_whole(python, memory));
        // In 3.11 it is left over from an earlier call, and is not running.
        CPPUNIT_ASSERT_EQUAL("broken"s, text_of_whole(toy_python, memory));

        put(memory, 0x708, 0x40);  // Its group is the only one.
        CPPUNIT_ASSERT_EQUAL("| g:8 ? "s, text_of_whole(python, memory));

        python.anchors = OPKIN_ENTRY_FRAME_AFTER_GROUP;
        python.thread_frame = std::exchange(python.thread_cframe, 0);
        put(memory, 0x30, 0x100);
        CPPUNIT_ASSERT_EQUAL("broken"s, text_of_whole(python, memory));
    }

    void frames_in_a_cycle_end_at_the_limit() {
        std::string memory = toy_python_memory();
        put(memory, 0x100, 0x100);
        const PythonWalk walk = PythonWalker(toy_python).walk(memory, 1);
        CPPUNIT_ASSERT_EQUAL(OPKIN_PYTHON_CUT, walk.flags);
        CPPUNIT_ASSERT_EQUAL(std::size_t{OPKIN_MAX_PYTHON_FRAMES}, walk.frames.size());
    }

    void python_3_10_pairs_its_lists_from_the_outside() {
        const auto pairs_of = [](const std::vector<opkin_python_frame>& entries) {
            std::vector<PythonGroup> groups;
            group_python_frames({.python_frames = entries}, OPKIN_CFRAME_FOR_EACH_FRAME, groups);
            std::string text;
            for (const PythonGroup& group : groups) {
                text += std::to_string(group.frames.front().value) + "@" + std::to_string(group.anchor) + " ";
            }
            return text;
        };
        CPPUNIT_ASSERT_EQUAL("1@20 2@30 "s, pairs_of({{1}, {10, 0, 1}, {2}, {20, 0, 1}, {30, 0, 1}}));
        CPPUNIT_ASSERT_EQUAL("2@20 3@30 "s, pairs_of({{1}, {20, 0, 1}, {2}, {30, 0, 1}, {3}}));
    }

    void groups_go_to_the_frames_that_hold_their_anchors() {
        const auto is_evaluator = [](const UserFrame&) { return true; };
        std::vector<UserFrame> frames = frames_at({100, 200, 300, 400, 500});
        std::vector<PythonGroup> groups{{.anchor = 200}, {.anchor = 499}};
        WalkEnd end;
        CPPUNIT_ASSERT(place_python_groups(groups, frames, end, is_evaluator));
        CPPUNIT_ASSERT(groups[0].host == 1 && groups[1].host == 3);

        groups.push_back({.anchor = 900});
        CPPUNIT_ASSERT(!place_python_groups(groups, frames, end, is_evaluator));
        end.cut = Counter::truncated_window;
        CPPUNIT_ASSERT(place_python_groups(groups, frames, end, is_evaluator) && groups[2].host == 4);
        groups = {{.anchor = 50}};
        CPPUNIT_ASSERT(!place_python_groups(groups, frames, end, is_evaluator));
    }

    void groups_beyond_the_copy_are_placed_only_if_they_count_off() {
        const auto is_evaluator = [](const UserFrame& frame) { return frame.line % 2 == 0; };
        std::vector<UserFrame> frames = frames_at({100, 200, 0, 0, 0, 0});
        std::vector<PythonGroup> groups{{.anchor = 150}, {.anchor = 800}, {.anchor = 900}};
        WalkEnd end;
        CPPUNIT_ASSERT(place_python_groups(groups, frames, end, is_evaluator));
        CPPUNIT_ASSERT(groups[1].host == 2 && groups[2].host == 4 && !end.cut);

        groups.pop_back();
        CPPUNIT_ASSERT(place_python_groups(groups, frames, end, is_evaluator));
        CPPUNIT_ASSERT(groups[1].host == 1 && frames.size() == 2 && end.cut == Counter::truncated_window);
    }

    void hotspots_numbers_in_both_forms() {
        ByteCursor old_form("\xbf\xc0\x00\xc1\x02\x03"sv);
        CPPUNIT_ASSERT_EQUAL(191U, take_packed(old_form, 17));
        CPPUNIT_ASSERT_EQUAL(192U, take_packed(old_form, 17));
        CPPUNIT_ASSERT_EQUAL(321U, take_packed(old_form, 17));
        CPPUNIT_ASSERT_EQUAL(0U - 2, take_packed_signed(old_form, 17));
        ByteCursor new_form("\x01\xc0\x01\xc1\x02"sv);
        CPPUNIT_ASSERT_EQUAL(0U, take_packed(new_form, 21));
        CPPUNIT_ASSERT_EQUAL(191U, take_packed(new_form, 21));
        CPPUNIT_ASSERT_EQUAL(256U, take_packed(new_form, 21));
    }

    void a_lambdas_class_has_the_same_name_in_every_run() {
        CPPUNIT_ASSERT_EQUAL("a.B$$Lambda"s, java_class_name("a/B$$Lambda$14+0x0000000800c03000"));
        CPPUNIT_ASSERT_EQUAL("a.B$$Lambda"s, java_class_name("a/B$$Lambda+0x00007f0000c03000"));
        CPPUNIT_ASSERT_EQUAL("a.B$$Lambda$1"s, java_class_name("a/B$$Lambda$1"));
    }

    void a_compiled_loop_has_the_scopes_of_its_own_safepoint() {
        std::string bytes = toy_jvm_memory();
        const VmLayout vm = toy_jvm_layout(17);
        const auto method = JavaMethod::read(memory_of(bytes), vm, toy_method_address);
        CPPUNIT_ASSERT_EQUAL("a.b.Pool.hash a/b/Pool.java"s,
                             method->function.name + " " + method->function.file);
        CPPUNIT_ASSERT(method->line_of(3) == 10 && method->line_of(4) == 11 && method->line_of(8) == 0);

        const auto blob = CodeBlob::read(memory_of(bytes), vm, toy_code_address);
        const NearSafepoints near = find_near_safepoints(*blob, toy_code_address);
        CPPUNIT_ASSERT(near.last == near.next && near.next != blob->scope_after(toy_code_address));
        CPPUNIT_ASSERT((blob->decode_scopes(near.next, vm) == std::vector<JavaScope>{{1, 5}, {1, 0}}));
        put(bytes, 0x52a, 8, 2);  // Another compilation.
        CPPUNIT_ASSERT(!blob->is_still_there(memory_of(bytes), vm));
    }

    void code_that_is_being_installed_is_not_read() {
        std::string bytes = toy_jvm_memory();
        put(bytes, 0x53a, 0xff, 1);
        CPPUNIT_ASSERT(!CodeBlob::read(memory_of(bytes), toy_jvm_layout(17), toy_code_address));
        put(bytes, 0x53a, 0, 1);
        CPPUNIT_ASSERT(CodeBlob::read(memory_of(bytes), toy_jvm_layout(17), toy_code_address));
    }

    void a_counter_that_the_jvm_makes_later_is_found() {
        std::string bytes = toy_jvm_memory();
        put(bytes, 6, "\x00\x06"sv);
        put(bytes, 0x600, 8);
        std::uint64_t end = 0x608;
        VmCounters counters;
        const auto add = [&](std::string_view name, std::uint64_t value) {
            put(bytes, end, "\x40\x00\x06\x00\x38\x00"s.append(name));
            put(bytes, end + 0x38, value);
            put(bytes, 8, end += 0x40, 2);
            counters.update(memory_of(bytes), toy_jvm_layout(17));
        };
        add("java.cls.unloadedClasses", 3);
        CPPUNIT_ASSERT(!counters.major_collectors[1].collections);
        add("sun.gc.collector.2.invocations", 5);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{3}, counters.unloaded_classes.at(memory_of(bytes)));
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{5}, counters.major_collectors[1].collections.at(memory_of(bytes)));

        add("sun.rt.createVmBeginTime", 2);
        add("sun.gc.collector.2.lastEntryTime", 30);
        CPPUNIT_ASSERT(counters.has_collected_since(memory_of(bytes), second));  // It has yet to end.
        add("sun.gc.collector.2.lastExitTime", 40);
        CPPUNIT_ASSERT(counters.has_collected_since(memory_of(bytes), 2 * millisecond + 35));
        CPPUNIT_ASSERT(!counters.has_collected_since(memory_of(bytes), 2 * millisecond + 45));
    }

    void an_unknown_jvm_is_refused() {
        VmTables tables = toy_jvm_tables(25);
        CPPUNIT_ASSERT(read_vm_layout(memory_of(toy_jvm_statics(25)), tables));
        CPPUNIT_ASSERT(!read_vm_layout(memory_of(toy_jvm_statics(26)), tables));
        tables.fields.erase("CodeBlob::_mutable_data");
        CPPUNIT_ASSERT(!read_vm_layout(memory_of(toy_jvm_statics(25)), tables));
    }
};
REGISTER_SUITE(RuntimesTest);

}  // namespace
}  // namespace op::test
