#include "daemon/perf/perf_stack_layout.h"
#include "daemon/perf/ring_reader.h"
#include "daemon/perf/sample_parts.h"
#include "daemon/perf/stack_flow.h"
#include "daemon/pipeline/record_order.h"
#include "daemon/records/stack_records.h"
#include "libop/base/quantity.h"
#include "module/opkin_records.h"
#include "tests/unit/support.h"

#include <algorithm>
#include <numeric>

namespace op {
namespace {

using Words = std::vector<std::uint64_t>;

constexpr RuntimeAddress sampled{0xffffffff81000010};
constexpr PerfStackLayout layout{.window = 32, .has_kernel_frames = true, .max_frames = 4};

std::string bytes_of(const Words& words) {
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint64_t)};
}

std::string bytes_of(const StackCopy& stack) {
    return {reinterpret_cast<const char*>(stack.user_bytes.data()), stack.user_bytes.size()};
}

/// The registers are 100 to 116 in perf's order, and a cgroup, 77, follows the stack.
std::string perf_fields(const Words& chain, std::uint64_t used) {
    Words registers(17);
    std::iota(registers.begin(), registers.end(), 100);
    return bytes_of({chain.size()}) + bytes_of(chain) + bytes_of({PERF_SAMPLE_REGS_ABI_64}) +
           bytes_of(registers) + bytes_of({32}) + "0123456789abcdefghijklmnopqrstuv" + bytes_of({used, 77});
}

std::optional<StackInRing> decode(std::string_view bytes) {
    RecordCursor fields(bytes);
    return layout.take(fields, sampled);
}

/// Gives the number of samples whose stacks are still filled with the low byte of their time.
std::size_t release_intact(RecordOrder& order, Nanoseconds until) {
    std::size_t intact = 0;
    order.release(
        until, [](const ResolvedChange&, Upcoming) {},
        [&](std::span<const Sample> samples, Upcoming) {
            for (const Sample& sample : samples) {
                const std::string bytes = bytes_of(*sample.stack);
                intact += bytes == std::string(32768, static_cast<char>(sample.time)) ? 1U : 0U;
            }
        });
    return intact;
}

/// Fifteen of these fill a chunk.
void add_large(StackStore& store, Nanoseconds time, RecordBatch& batch) {
    store.add({.time = time}, {.user_bytes = std::string(32768, static_cast<char>(time))}, batch);
}

class StackCaptureTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(StackCaptureTest);
    CPPUNIT_TEST(perf_fields_come_out_in_dwarf_order_wherever_they_wrap);
    CPPUNIT_TEST(a_full_chain_and_a_full_window_are_marked);
    CPPUNIT_TEST(a_chain_is_split_between_the_kernel_and_the_user);
    CPPUNIT_TEST(pages_are_taken_whole_or_not_at_all);
    CPPUNIT_TEST(a_sample_gets_its_own_parts_however_long_it_was_held_up);
    CPPUNIT_TEST(a_kernel_thread_has_no_user_part);
    CPPUNIT_TEST(fields_that_overrun_their_record_are_refused);
    CPPUNIT_TEST(a_module_record_is_read_up_to_its_sizes);
    CPPUNIT_TEST(a_chunk_is_reused_only_after_its_last_sample);
    CPPUNIT_TEST(stacks_are_shortened_and_then_dropped);
    CPPUNIT_TEST(a_batch_may_outlive_its_store);
    CPPUNIT_TEST(room_grows_with_the_flow_within_limits);
    CPPUNIT_TEST(sizes_are_read_as_people_write_them);
    CPPUNIT_TEST_SUITE_END();

    void perf_fields_come_out_in_dwarf_order_wherever_they_wrap() {
        const std::string body = perf_fields({PERF_CONTEXT_KERNEL, sampled.value, 0xa1, 0xa2}, 20);
        const perf_event_header header{.size = static_cast<__u16>(sizeof header + body.size())};
        const std::string record = std::string(reinterpret_cast<const char*>(&header), sizeof header) + body;
        StackStore store(mebibyte);
        RecordBatch batch;
        std::string data(256, '\0');
        for (unsigned long long start = 0; start < data.size(); start += 8) {
            unsigned long long head = start;
            unsigned long long tail = start;
            for (const char byte : record) {
                data[head++ % data.size()] = byte;
            }
            RingReader<perf_event_header>(&head, &tail, data).drain([&](const auto&, std::string_view whole) {
                RecordCursor fields(whole.substr(sizeof header));
                store.add({}, layout.take(fields, sampled).value_or(StackInRing{}), batch);
                CPPUNIT_ASSERT_EQUAL(CgroupId{77}, fields.take<CgroupId>());
            });
        }
        CPPUNIT_ASSERT_EQUAL(std::size_t{32}, batch.samples.size());
        for (const Sample& sample : batch.samples) {
            const StackCopy& stack = *sample.stack;
            CPPUNIT_ASSERT(std::ranges::equal(stack.kernel_frames, Words{0xa1, 0xa2}));
            CPPUNIT_ASSERT((stack.registers == UserRegisters{100, 103, 102, 101, 104, 105, 106, 107, 109, 110,
                                                             111, 112, 113, 114, 115, 116, 108}));
            CPPUNIT_ASSERT_EQUAL(std::string("0123456789abcdefghij"), bytes_of(stack));
            CPPUNIT_ASSERT(stack.abi == UserAbi::x86_64);
            CPPUNIT_ASSERT(!stack.kernel_frames_cut && !stack.fills_window && !stack.shortened);
        }
    }

    void a_full_chain_and_a_full_window_are_marked() {
        const std::string bytes = perf_fields({PERF_CONTEXT_KERNEL, 0xa1, 0xa2, 0xa3, 0xa4}, 32);
        const StackInRing stack = decode(bytes).value_or(StackInRing{});
        CPPUNIT_ASSERT(stack.kernel_frames == bytes_of({0xa1, 0xa2, 0xa3, 0xa4}));
        CPPUNIT_ASSERT(stack.facts.kernel_frames_cut && stack.facts.fills_window);
    }

    void a_chain_is_split_between_the_kernel_and_the_user() {
        const std::string bytes =
            perf_fields({PERF_CONTEXT_KERNEL, 0xa1, PERF_CONTEXT_USER, 0xb0, 0xb1, PERF_CONTEXT_KERNEL}, 32);
        const StackInRing stack = decode(bytes).value_or(StackInRing{});
        CPPUNIT_ASSERT(stack.kernel_frames == bytes_of({0xa1}) && !stack.facts.kernel_frames_cut);
        CPPUNIT_ASSERT(stack.user_frames == bytes_of({0xb1, PERF_CONTEXT_KERNEL}));
    }

    void pages_are_taken_whole_or_not_at_all() {
        const opkin_stack_pages head{
            .goroutine_sp = 0x7010, .flags = OPKIN_ON_GO_SYSTEM_STACK, .count = 1, .addresses = {0x7000}};
        const std::string page(4096, 'p');
        const std::string record = std::string(reinterpret_cast<const char*>(&head), sizeof head) + page;
        StackInRing stack;
        add_stack_pages(std::string_view(record).substr(0, record.size() - 1), stack);
        CPPUNIT_ASSERT(stack.page_addresses.empty() && !stack.facts.goroutine);
        add_stack_pages(record, stack);
        CPPUNIT_ASSERT(stack.page_addresses == bytes_of({0x7000}) && stack.page_bytes == page);
        CPPUNIT_ASSERT(stack.facts.goroutine.value_or(Goroutine{}).stack_pointer == 0x7010);
    }

    void a_sample_gets_its_own_parts_however_long_it_was_held_up() {
        const auto key = [](Nanoseconds time, std::uint32_t event = 0) {
            return opkin_bpf_sample_key{time * millisecond, 0x7000, OPKIN_BPF_PYTHON_STACK, event};
        };
        PartQueue queue;
        for (const Nanoseconds time : {1U, 2U, 3U}) {
            queue.add(key(time), std::to_string(time));
        }
        queue.forget_before(50 * millisecond);  // The third sample has yet to be written.
        queue.add(key(60, 1), "other event");
        queue.add(key(62), "62");
        CPPUNIT_ASSERT(queue.find(key(61), 2 * millisecond) == "3");
        CPPUNIT_ASSERT(queue.find(key(62), 61 * millisecond) == "62");
        CPPUNIT_ASSERT(queue.find(key(63), 62 * millisecond).empty());
        CPPUNIT_ASSERT(queue.find(key(1), 0).empty());
    }

    void a_kernel_thread_has_no_user_part() {
        const std::string bytes = bytes_of({3, PERF_CONTEXT_KERNEL, sampled.value, 0xa1, 0, 0, 77});
        RecordCursor fields(bytes);
        const StackInRing stack = layout.take(fields, sampled).value_or(StackInRing{});
        CPPUNIT_ASSERT(stack.kernel_frames == bytes_of({0xa1}));
        CPPUNIT_ASSERT(stack.facts.abi == UserAbi::none && stack.user_bytes.empty());
        CPPUNIT_ASSERT_EQUAL(CgroupId{77}, fields.take<CgroupId>());
    }

    void fields_that_overrun_their_record_are_refused() {
        const std::string bytes = perf_fields({PERF_CONTEXT_KERNEL, 0xa1}, 32);
        const std::size_t without_cgroup = bytes.size() - sizeof(CgroupId);
        for (std::size_t size = 0; size <= without_cgroup; ++size) {
            CPPUNIT_ASSERT_EQUAL(size == without_cgroup, decode(bytes.substr(0, size)).has_value());
        }
        CPPUNIT_ASSERT(!decode(perf_fields({}, 33)));
        CPPUNIT_ASSERT(!decode(bytes_of({std::uint64_t{1} << 61U, 0, 0})));
    }

    void a_module_record_is_read_up_to_its_sizes() {
        const opkin_sample head{.user_abi = OPKIN_ABI_32,
                                .flags = OPKIN_SAMPLE_KERNEL_STACK_CUT,
                                .kernel_frames = 2,
                                .stack_size = 8};
        const std::string record = std::string(reinterpret_cast<const char*>(&head), sizeof head) +
                                   bytes_of({0xa1, 0xa2}) + bytes_of(Words(17, 5)) + "in stack, spare";
        const StackInRing stack = decode_module_stack(record, 8).value_or(StackInRing{});
        CPPUNIT_ASSERT(stack.kernel_frames == bytes_of({0xa1, 0xa2}) && stack.user_bytes == "in stack");
        CPPUNIT_ASSERT(stack.facts.abi == UserAbi::x86_32 && stack.facts.registers.back() == 5);
        CPPUNIT_ASSERT(stack.facts.kernel_frames_cut && stack.facts.fills_window);
        CPPUNIT_ASSERT(!decode_module_stack(record, 16).value_or(stack).facts.fills_window);
        CPPUNIT_ASSERT(!decode_module_stack(record.substr(0, record.size() - 8), 8));
    }

    void a_chunk_is_reused_only_after_its_last_sample() {
        StackStore store(8 * mebibyte);
        RecordOrder order;
        RecordBatch batch;
        const auto add_pass = [&](Nanoseconds first, Nanoseconds last) {
            for (Nanoseconds time = first; time <= last; ++time) {
                add_large(store, time, batch);
            }
            order.add(batch);
            batch.clear();
        };
        add_pass(100, 100);  // Waits in the first chunk, among older samples.
        add_pass(1, 44);
        CPPUNIT_ASSERT_EQUAL(std::size_t{3}, store.chunks_in_use());
        CPPUNIT_ASSERT_EQUAL(std::size_t{44}, release_intact(order, 99));
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, store.chunks_in_use());  // That one, and the one being filled.
        add_pass(101, 160);
        CPPUNIT_ASSERT_EQUAL(std::size_t{61}, release_intact(order, 160));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, store.chunks_in_use());
    }

    void stacks_are_shortened_and_then_dropped() {
        StackStore store(4 * StackStore::chunk_size);
        RecordBatch batch;
        for (Nanoseconds time = 0; time < 1000; ++time) {
            add_large(store, time, batch);
        }
        // Three chunks of whole stacks, and the one that began the fourth.
        constexpr std::size_t whole = 46;
        for (const Sample& sample : batch.samples) {
            CPPUNIT_ASSERT_EQUAL(sample.time >= whole, sample.stack->shortened);
            CPPUNIT_ASSERT_EQUAL(sample.time >= whole ? 1024UL : 32768UL, sample.stack->user_bytes.size());
        }
        const std::size_t room = (StackStore::chunk_size - 32768) / (1024 + sizeof(StackCopy));
        CPPUNIT_ASSERT(batch.samples.size() <= whole + room && batch.samples.size() > whole + room * 9 / 10);
        CPPUNIT_ASSERT_EQUAL(batch.samples.size() - whole, batch.counters[Counter::stacks_shortened]);
        CPPUNIT_ASSERT_EQUAL(1000 - batch.samples.size(), batch.counters[Counter::lost_stack_backlog]);

        batch.clear();
        add_large(store, 1000, batch);
        CPPUNIT_ASSERT(!batch.samples.at(0).stack->shortened);
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, store.chunks_in_use());
    }

    void a_batch_may_outlive_its_store() {
        RecordBatch batch;
        {
            StackStore store(mebibyte);
            add_large(store, 'x', batch);
        }
        CPPUNIT_ASSERT(bytes_of(*batch.samples.at(0).stack) == std::string(32768, 'x'));
    }

    void room_grows_with_the_flow_within_limits() {
        CPPUNIT_ASSERT_EQUAL(1 * mebibyte, (StackFlow{10, 32768, 2}.ring_size()));
        CPPUNIT_ASSERT_EQUAL(4 * mebibyte, (StackFlow{1000, 32768, 2}.ring_size()));
        CPPUNIT_ASSERT_EQUAL(16 * mebibyte, (StackFlow{50000, 32768, 2}.ring_size()));
        CPPUNIT_ASSERT_EQUAL(2 * mebibyte, (StackFlow{1000, 32768, 256}.ring_size()));
        CPPUNIT_ASSERT_EQUAL(48 * mebibyte, (StackFlow{1000, 32768, 2}.budget()));
        CPPUNIT_ASSERT_EQUAL(100 * mebibyte, (StackFlow{1000, 32768, 16}.budget()));
        CPPUNIT_ASSERT_EQUAL(256 * mebibyte, (StackFlow{1000, 32768, 256}.budget()));
    }

    void sizes_are_read_as_people_write_them() {
        for (const char* size : {"16384", "16377", "16k", "16K", "16KB", "16KiB", " 16 kb "}) {
            CPPUNIT_ASSERT_EQUAL(16384U, stack_size_argument("--stack-size", size));
        }
        CPPUNIT_ASSERT_EQUAL(64000U, stack_size_argument("--stack-size", "64000"));
        for (const char* size :
             {"", "k", "0", "7", "-8", "1.5k", "64001", "64k", "16M", "18014398509481985k"}) {
            test::assert_contains(
                test::error_from([&] { std::ignore = stack_size_argument("--stack-size", size); }),
                "is not a valid value for --stack-size");
        }
    }
};
REGISTER_SUITE(StackCaptureTest);

}  // namespace
}  // namespace op
