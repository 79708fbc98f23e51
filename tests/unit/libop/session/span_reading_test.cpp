#include "libop/base/file_io.h"
#include "libop/reader/session_reader.h"
#include "libop/writer/session_writer.h"
#include "tests/unit/support.h"

#include <filesystem>
#include <fstream>
#include <random>

namespace op {
namespace {

/// Window N starts N seconds into its recording, and has one block of 1,000 samples.
class SpanReadingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SpanReadingTest);
    CPPUNIT_TEST(a_span_reads_little_more_than_its_own_blocks);
    CPPUNIT_TEST(spans_are_found_at_the_ends_of_files_and_across_recordings);
    CPPUNIT_TEST(a_block_out_of_order_is_still_counted_once);
    CPPUNIT_TEST(a_late_sample_counts_in_its_own_window);
    CPPUNIT_TEST(damage_in_the_span_is_reported);
    CPPUNIT_TEST_SUITE_END();

    static constexpr std::uint64_t rows = 1000;
    static constexpr Nanoseconds first_start = 1000 * second;

    test::ScratchFolder scratch_;
    const std::string directory_ = scratch_ / "samples/current";
    const std::string file_ = directory_ + "/demo.samples";
    std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.

    /// Random offsets keep a block from compressing to nothing.
    void write_rows(SessionWriter& writer, std::uint64_t window, std::uint64_t count = rows) {
        SampleBlock block{ImageId{1}, 0, window * second, second};
        while (block.rows.size() < count) {
            block.rows.push_back({.context = ContextId{1}, .offset{random_()}, .samples = 1});
        }
        writer.write_samples("demo.samples", {&block, 1});
    }

    /// `write` stores the rows that go with a window, and returns how many samples the window says it has.
    void record(std::uint64_t windows, Nanoseconds start = first_start,
                const std::function<std::uint64_t(SessionWriter&, std::uint64_t)>& write = {}) {
        SessionWriter writer(Directory::create(directory_),
                             {.start_wall_time = start, .events = {{.name = "cpu-clock"}}});
        writer.write(TablesPage{{{.id = ImageId{1}}}, {}, {{ContextId{1}}}});
        for (std::uint64_t i = 0; i < windows; ++i) {
            if (!write) {
                write_rows(writer, i);
            }
            writer.write(Window{.start = i * second,
                                .length = second,
                                .start_wall_time = start + i * second,
                                .stored_samples = write ? write(writer, i) : rows});
        }
        writer.finish(windows * second);
    }

    /// The number of samples, then the code of each warning. Spans are in seconds since `first_start`.
    [[nodiscard]] std::string read(std::vector<WallSpan> spans) const {
        for (WallSpan& span : spans) {
            span = {first_start + span.from * second, first_start + span.to * second};
        }
        SessionReader reader(open_snapshot({directory_}),
                             {.choose_spans = [&](const std::vector<WallSpan>&) { return spans; }});
        std::uint64_t samples = 0;
        reader.read_samples([&](const SampleBlock& block, std::uint32_t) { samples += block.samples(); });
        std::string text = std::to_string(samples);
        for (const Warning& warning : reader.session().warnings) {
            text += " " + warning.code;
        }
        return text;
    }

    /// By all threads of this process, as the kernel counts them.
    static std::uint64_t bytes_read() {
        std::string name;
        std::uint64_t bytes = 0;
        std::ifstream("/proc/self/io") >> name >> bytes;
        CPPUNIT_ASSERT_EQUAL(std::string("rchar:"), name);
        return bytes;
    }

    void a_span_reads_little_more_than_its_own_blocks() {
        record(600);
        const std::uint64_t size = std::filesystem::file_size(file_);
        const std::uint64_t before = bytes_read();
        CPPUNIT_ASSERT_EQUAL(std::string("2000"), read({{400, 402}}));
        const std::uint64_t after_span = bytes_read();
        CPPUNIT_ASSERT_LESS(size / 5, after_span - before);
        CPPUNIT_ASSERT_EQUAL(std::string("600000"), read({{0, 600}}));
        CPPUNIT_ASSERT_GREATER(size, bytes_read() - after_span);
    }

    void spans_are_found_at_the_ends_of_files_and_across_recordings() {
        record(20);
        record(20, first_start + 100 * second);
        CPPUNIT_ASSERT_EQUAL(std::string("1000"), read({{0, 1}}));
        CPPUNIT_ASSERT_EQUAL(std::string("1000"), read({{119, 500}}));
        CPPUNIT_ASSERT_EQUAL(std::string("5000"), read({{18, 103}}));
        CPPUNIT_ASSERT_EQUAL(std::string("4000"), read({{110, 112}, {3, 4}, {7, 8}}));
    }

    void a_block_out_of_order_is_still_counted_once() {
        record(40, first_start, [&](SessionWriter& writer, std::uint64_t window) {
            write_rows(writer, window == 10 || window == 35 ? 45 - window : window);
            return rows;
        });
        CPPUNIT_ASSERT_EQUAL(std::string("3000"), read({{9, 12}}));
    }

    void a_late_sample_counts_in_its_own_window() {
        record(40, first_start, [&](SessionWriter& writer, std::uint64_t window) {
            write_rows(writer, window);
            if (window == 21 || window == 24) {
                write_rows(writer, 20, 1);
            }
            return window == 21 || window == 24 ? rows + 1 : rows;
        });
        CPPUNIT_ASSERT_EQUAL(std::string("1002"), read({{20, 21}}));
        CPPUNIT_ASSERT_EQUAL(std::string("1000"), read({{21, 22}}));
        CPPUNIT_ASSERT_EQUAL(std::string("1000"), read({{22, 23}}));
    }

    void damage_in_the_span_is_reported() {
        std::uint64_t offset = 0;
        record(40, first_start, [&](SessionWriter& writer, std::uint64_t window) {
            write_rows(writer, window);
            offset = window == 20 ? std::filesystem::file_size(file_) - 1 : offset;
            return rows;
        });
        std::string bytes = read_file(file_).value_or("");
        bytes.at(offset) ^= 1;
        scratch_.write("samples/current/demo.samples", bytes);
        CPPUNIT_ASSERT_EQUAL(std::string("2000 damaged missing-samples"), read({{19, 22}}));
    }
};
REGISTER_SUITE(SpanReadingTest);

}  // namespace
}  // namespace op
