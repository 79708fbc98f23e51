#include "libop/base/parallel.h"
#include "pp/query/packed_counts.h"
#include "pp/rows/key_sort.h"
#include "pp/text/text_parts.h"
#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <numeric>

namespace op::test {
namespace {

class LongReportTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(LongReportTest);
    CPPUNIT_TEST(jobs_end_in_order_and_throw_in_their_turn);
    CPPUNIT_TEST(packed_counts_come_back_exactly);
    CPPUNIT_TEST(later_keys_and_then_ids_settle_ties);
    CPPUNIT_TEST(shares_are_rounded_as_by_printf);
    CPPUNIT_TEST(a_list_in_many_pieces_has_each_row_once);
    CPPUNIT_TEST(more_places_than_one_thread_sums_all_count);
    CPPUNIT_TEST_SUITE_END();

    void jobs_end_in_order_and_throw_in_their_turn() {
        std::size_t ended = 0;
        const auto job = [&](std::size_t index) -> LastStep {
            if (index == 100) {
                throw Error("too new");
            }
            return [&ended, index] { CPPUNIT_ASSERT_EQUAL(ended++, index); };
        };
        assert_contains(error_from([&] { run_in_order(200, job); }), "too new");
        CPPUNIT_ASSERT_EQUAL(std::size_t{100}, ended);
    }

    void packed_counts_come_back_exactly() {
        std::vector<std::pair<std::uint64_t, Count>> items{{UINT64_MAX, {UINT64_MAX, UINT64_MAX, 0.1}}};
        for (std::uint64_t i = 1; i < 5000; ++i) {
            items.emplace_back(i / 3 << (i % 50), Count::of_row(i % 7 + 1, i * 1001));
        }
        PackedCounts<std::uint64_t> packed;
        packed.append(items);
        std::size_t position = 0;
        packed.for_each([&](std::uint64_t key, const Count& count) {
            const auto& [given_key, given] = items.at(position++);
            CPPUNIT_ASSERT(std::tie(given_key, given.samples, given.weight, given.squares) ==
                           std::tie(key, count.samples, count.weight, count.squares));
        });
        CPPUNIT_ASSERT_EQUAL(items.size(), position);
    }

    void later_keys_and_then_ids_settle_ties() {
        const auto first = [](std::uint32_t id) { return id % 3 == 0 ? 500 : id * 31 % 1000; };
        const auto second = [](std::uint32_t id) { return id % 7; };
        std::vector<Keyed> items = first_ids(100'000);
        sort_by_keys(items, std::array{keyed_by(first), keyed_by(second)});
        std::vector<std::uint32_t> expected(100'000);
        std::iota(expected.begin(), expected.end(), 0);
        std::ranges::sort(expected, {},
                          [&](std::uint32_t id) { return std::tuple(first(id), second(id), id); });
        CPPUNIT_ASSERT(
            std::ranges::equal(expected, items, {}, {}, [](const Keyed& item) { return item.id; }));
    }

    void shares_are_rounded_as_by_printf() {
        std::array<char, 32> printed{};
        for (int step = 1; step <= 20'000; ++step) {  // Many of these are ties, or nearly.
            for (const double share : {step / 2e4, step / 200.0, 9.99 + step / 1e6}) {
                (void)std::snprintf(printed.data(), printed.size(), "%.4f", share);
                assert_text(printed.data(), fixed_percent(share));
            }
            for (const double share : {step / 2e7, step / 2e19}) {
                (void)std::snprintf(printed.data(), printed.size(), "%.1e", share);
                assert_text(printed.data(), format_percent(share));
            }
        }
    }

    /// Past 32,768 places, a second thread does the summing.
    void more_places_than_one_thread_sums_all_count() {
        constexpr std::uint64_t places = 40'000;
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        for (const char* name : {"f", "g", "h"}) {
            const ImageId image = sketch.table_image(fmt::format("/lib/{}", name), {{{0}, places, name}});
            for (std::uint64_t offset = 0; offset < places; ++offset) {
                sketch.add(task, image, offset, 1);
            }
        }
        sketch.save("current");
        assert_text("40000 f\n40000 g\n40000 h\n", sketch.json("-l", "samples symbol"));
    }

    void a_list_in_many_pieces_has_each_row_once() {
        constexpr std::uint64_t count = 5000;
        std::vector<Symbol> functions;
        std::string expected;
        for (std::uint64_t i = 0; i < count; ++i) {
            functions.push_back({{8 * (count - i)}, 8, fmt::format("f{:04}", i)});
            expected += fmt::format("{} f{:04}\n", 2 * (count / 2 - i / 2), i);
        }
        std::ranges::reverse(functions);
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", functions);
        const ImageId other = sketch.table_image("/lib/b", {{{0}, 8, "g"}});
        for (const char* session : {"current", "previous"}) {  // So each image is met again.
            for (std::uint64_t i = 0; i < count; ++i) {
                sketch.add(task, image, 8 * (count - i), count / 2 - i / 2);
            }
            sketch.add(task, other, 0, 1);
            sketch.save(session);
        }
        assert_text(expected + "2 g\n", sketch.json("-l session:current,previous", "samples symbol"));
        for (const std::string words : {"-l", "-l --format=csv"}) {
            const std::string text = sketch.text(words + " -n");
            CPPUNIT_ASSERT_EQUAL(std::ptrdiff_t{count + 1}, std::ranges::count(text, '\n'));
        }
    }
};
REGISTER_SUITE(LongReportTest);

}  // namespace
}  // namespace op::test
