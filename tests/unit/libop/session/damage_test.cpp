#include "libop/base/file_io.h"
#include "libop/reader/damage_audit.h"
#include "libop/reader/session_reader.h"
#include "libop/session/accounts.h"
#include "libop/writer/session_writer.h"
#include "tests/unit/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

namespace op {
namespace {

namespace fs = std::filesystem;

/// Each block of rows has its own power of two, so a sum says which blocks were read.
class DamagedSessionTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DamagedSessionTest);
    CPPUNIT_TEST(any_cut_leaves_the_blocks_before_it);
    CPPUNIT_TEST(any_changed_byte_costs_one_block);
    CPPUNIT_TEST(a_file_that_is_zeroed_or_missing_is_named);
    CPPUNIT_TEST(a_cut_is_noticed_after_another_recording_has_appended);
    CPPUNIT_TEST(a_kill_at_any_byte_is_no_damage);
    CPPUNIT_TEST(a_cut_in_a_killed_recording_is_damage_if_a_window_vouches_for_it);
    CPPUNIT_TEST(rows_that_are_written_during_a_report_are_not_missing);
    CPPUNIT_TEST(a_reset_during_a_report_is_an_error);
    CPPUNIT_TEST_SUITE_END();

    using Files = std::map<std::string, std::string>;

    struct RunningTotals {
        std::uint64_t samples = 0;
        std::uint64_t missing = 0;
        std::string damage;
        std::string others;
    };

    static constexpr const char* rows_file = "demo.samples";

    test::ScratchFolder scratch_;
    const std::string folder_ = scratch_ / "samples/current";
    /// The files after each write.
    std::vector<Files> history_;

    [[nodiscard]] SessionWriter begin() const {
        return {Directory::create(folder_), {.events = {{.name = "cpu-clock"}}}};
    }

    static void write_rows(SessionWriter& writer, Nanoseconds start, std::uint64_t samples) {
        const SampleBlock block{
            ImageId{1}, 0, start, second, {{.context = ContextId{1}, .samples = samples}}};
        writer.write_samples(rows_file, {&block, 1});
    }

    static void write_window(SessionWriter& writer, Nanoseconds start, std::uint64_t samples) {
        writer.write(
            Window{.start = start, .length = second, .start_wall_time = 1, .stored_samples = samples});
    }

    /// Three windows, with `first`, twice and four times as many samples.
    void record(std::uint64_t first) {
        history_ = {files()};
        const auto note = [&] { history_.push_back(files()); };
        SessionWriter writer = begin();
        note();
        writer.write(JournalPage{.starts = {{.id = TaskId{1}, .process = TaskId{1}}}});
        note();
        writer.write(TablesPage{{{.id = ImageId{1}}}, {}, {{ContextId{1}, TaskId{1}}}});
        note();
        for (std::uint64_t i = 0; i < 3; ++i) {
            write_rows(writer, i * second, first << i);
            note();
            write_window(writer, i * second, first << i);
            note();
        }
        writer.finish(3 * second);
        note();
        // Tests loop over these: a manifest, a journal, tables, windows and rows.
        CPPUNIT_ASSERT_GREATEREQUAL(std::size_t{5}, history_.back().size());
    }

    [[nodiscard]] Files files() const {
        Files found;
        for (const std::string& name : Directory::create(folder_).list()) {
            found[name] = read_file(folder_ + "/" + name).value_or("");
        }
        return found;
    }

    void put(const std::string& name, const std::string& content) const {
        fs::remove(folder_ + "/" + name);
        std::ofstream(folder_ + "/" + name) << content;
    }

    void restore(const Files& saved) const {
        fs::remove_all(folder_);
        fs::create_directories(folder_);
        for (const auto& [name, content] : saved) {
            put(name, content);
        }
    }

    static RunningTotals read(SessionReader& reader) {
        RunningTotals reading;
        reader.read_samples(
            [&](const SampleBlock& block, std::uint32_t) { reading.samples += block.samples(); });
        reading.missing = reader.session().counted(counter_group::missing);
        for (const Warning& warning : reader.session().warnings) {
            (is_damage_warning(warning) ? reading.damage : reading.others) +=
                fmt::format("{}: {}\n", warning.code, warning.message);
        }
        return reading;
    }

    [[nodiscard]] RunningTotals read() const {
        SessionReader reader({folder_});
        return read(reader);
    }

    /// Of the last recording: those in the blocks that end by `offset`.
    [[nodiscard]] std::uint64_t samples_before(std::size_t offset) const {
        std::set<std::size_t> ends;
        for (const Files& state : history_) {
            if (state.contains(rows_file) && state.at(rows_file).size() <= offset) {
                ends.insert(state.at(rows_file).size());
            }
        }
        return (std::uint64_t{1} << ends.size()) - 1;
    }

    static void assert_names(const std::string& warnings, const std::string& name) {
        test::assert_contains(warnings, "/" + name);
        test::assert_contains(warnings, "offset ");
    }

    void any_cut_leaves_the_blocks_before_it() {
        record(1);
        for (const auto& [name, content] : history_.back()) {
            for (std::size_t length = 0; length < content.size(); ++length) {
                put(name, content.substr(0, length));
                const RunningTotals reading = read();
                CPPUNIT_ASSERT_EQUAL(name == rows_file ? samples_before(length) : 7, reading.samples);
                CPPUNIT_ASSERT_EQUAL(7 - reading.samples, reading.missing);
                // A manifest that has lost only its end is what a kill leaves.
                const bool is_like_a_kill = name == "manifest" && length >= history_[1].at(name).size();
                assert_names(is_like_a_kill ? reading.others : reading.damage, name);
            }
            put(name, content);
        }
    }

    void any_changed_byte_costs_one_block() {
        record(1);
        for (const auto& [name, content] : history_.back()) {
            for (std::size_t at = 0; at < content.size(); ++at) {
                std::string changed = content;
                changed[at] ^= 0x41;
                put(name, changed);
                const RunningTotals reading = read();
                const std::uint64_t lost =
                    name == rows_file && at >= file_header_size ? samples_before(at) + 1 : 0;
                CPPUNIT_ASSERT_EQUAL(7 - lost, reading.samples);
                CPPUNIT_ASSERT_EQUAL(lost, reading.missing);
                assert_names(reading.damage, name);
            }
            put(name, content);
        }
    }

    void a_file_that_is_zeroed_or_missing_is_named() {
        record(1);
        for (const auto& [name, content] : history_.back()) {
            put(name, std::string(content.size(), '\0'));
            const RunningTotals zeroed = read();
            fs::remove(folder_ + "/" + name);
            for (const RunningTotals& reading : {zeroed, read()}) {
                CPPUNIT_ASSERT_EQUAL(std::uint64_t{name == rows_file ? 0U : 7U}, reading.samples);
                assert_names(reading.damage, name);
            }
            put(name, content);
        }
    }

    void a_cut_is_noticed_after_another_recording_has_appended() {
        record(1);
        const std::vector<Files> first = history_;
        for (std::size_t length = 0; length < first.back().at(rows_file).size(); ++length) {
            restore(first.back());
            fs::resize_file(folder_ + "/" + rows_file, length);
            record(8);
            history_ = first;
            const RunningTotals reading = read();
            CPPUNIT_ASSERT_EQUAL(56 + samples_before(length), reading.samples);
            CPPUNIT_ASSERT_EQUAL(63 - reading.samples, reading.missing);
            assert_names(reading.damage, rows_file);
        }
    }

    void a_kill_at_any_byte_is_no_damage() {
        record(1);
        const std::vector<Files> steps = history_;
        for (std::size_t step = 1; step < steps.size(); ++step) {
            const Files& before = steps[step - 1];
            const auto& [name, content] = *std::ranges::find_if(steps[step], [&](const auto& file) {
                return !before.contains(file.first) || before.at(file.first) != file.second;
            });
            for (auto length = before.contains(name) ? before.at(name).size() : 0; length < content.size();
                 ++length) {
                restore(before);
                put(name, content.substr(0, length));
                const RunningTotals killed = read();
                history_ = steps;
                CPPUNIT_ASSERT_EQUAL(
                    samples_before(before.contains(rows_file) ? before.at(rows_file).size() : 0),
                    killed.samples);
                CPPUNIT_ASSERT_EQUAL(std::string(), killed.damage);
                test::assert_contains(killed.others, "cut-short");
                record(8);
                const RunningTotals resumed = read();
                CPPUNIT_ASSERT_EQUAL(std::string(), resumed.damage);
                CPPUNIT_ASSERT_EQUAL(killed.samples + 56, resumed.samples);
            }
        }
    }

    void a_cut_in_a_killed_recording_is_damage_if_a_window_vouches_for_it() {
        record(1);
        restore(history_[history_.size() - 2]);
        fs::resize_file(folder_ + "/" + rows_file, history_.back().at(rows_file).size() - 1);
        const RunningTotals reading = read();
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{4}, reading.missing);
        assert_names(reading.damage, rows_file);
    }

    void rows_that_are_written_during_a_report_are_not_missing() {
        SessionWriter writer = begin();
        writer.write(TablesPage{{{.id = ImageId{1}}}, {}, {{ContextId{1}}}});
        write_rows(writer, 0, 1);
        write_window(writer, 0, 1);
        write_rows(writer, second, 2);
        SessionReader reader({folder_});
        write_window(writer, second, 2);
        write_rows(writer, 2 * second, 4);
        const RunningTotals reading = read(reader);
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{3}, reading.samples);
        CPPUNIT_ASSERT_EQUAL(std::string(), reading.damage + reading.others);
    }

    void a_reset_during_a_report_is_an_error() {
        record(1);
        for (const char* first_to_go : {"manifest", rows_file}) {
            restore(history_.back());
            SessionReader reader({folder_});
            fs::remove(folder_ + "/" + first_to_go);
            test::assert_contains(test::error_from([&] { read(reader); }), "was reset or replaced");
        }
    }
};
REGISTER_SUITE(DamagedSessionTest);

}  // namespace
}  // namespace op
