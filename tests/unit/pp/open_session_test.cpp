#include "pp/query/open_session.h"

#include "libop/base/quantity.h"
#include "tests/unit/pp/sketch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

namespace op::test {
namespace {

/// Sends standard output and standard error to a file for as long as it lives.
class Redirection {
public:
    explicit Redirection(const std::string& path) {
        const UniqueFd file{creat(path.c_str(), S_IRWXU)};
        (void)std::fflush(nullptr);
        dup2(file.get(), STDOUT_FILENO);
        dup2(file.get(), STDERR_FILENO);
    }
    Redirection(const Redirection&) = delete;
    Redirection& operator=(const Redirection&) = delete;
    ~Redirection() {
        (void)std::fflush(nullptr);
        dup2(output_.get(), STDOUT_FILENO);
        dup2(errors_.get(), STDERR_FILENO);
    }

private:
    UniqueFd output_{dup(STDOUT_FILENO)};
    UniqueFd errors_{dup(STDERR_FILENO)};
};

class OpenSessionTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(OpenSessionTest);
    CPPUNIT_TEST(many_queries_need_no_files_and_print_nothing);
    CPPUNIT_TEST(only_so_many_images_stay_open);
    CPPUNIT_TEST(a_query_without_stacks_loads_none);
    CPPUNIT_TEST(the_journal_is_decoded_once);
    CPPUNIT_TEST(a_refresh_takes_in_new_samples_and_the_time);
    CPPUNIT_TEST(a_refresh_closes_only_the_images_that_changed);
    CPPUNIT_TEST(a_refresh_lets_go_of_the_old_generation);
    CPPUNIT_TEST_SUITE_END();

    Sketch sketch_;
    const std::vector<std::string> current_{sketch_ / "oprofile_data/samples/current"};

    /// Each row as "SAMPLES FUNCTION:LINE", in order of text.
    static std::string rows_of(const Profile& profile) {
        std::multiset<std::string> rows;
        for (const Entry& entry : profile.entries) {
            const Place& place = profile.places[entry.place];
            rows.insert(
                fmt::format("{} {}:{}", entry.count.samples, symbol_name(profile, place), place.line.number));
        }
        return fmt::format("{}", fmt::join(rows, ", "));
    }

    static std::ptrdiff_t open_files() {
        return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    }

    void build_program() {
        sketch_.write("prog.c", "void hot(void) {}\nvoid cold(void) {}\nint main(void) { return 0; }\n");
        sketch_.run("gcc -g -o prog prog.c");
    }

    void many_queries_need_no_files_and_print_nothing() {
        build_program();
        const ContextId task = sketch_.process("/bin/a", 1);
        const ImageId program = sketch_.file_image("prog");
        const ImageId kernel = sketch_.table_image(
            "kallsyms", {{{0}, 8, "first"}, {{8}, 8, "read"}, {{16}, 8, "write"}}, ImageKind::kernel);
        sketch_.add(task, program, sketch_.offset_of("prog", "hot").value, 7);
        sketch_.add(task, kernel, 8, 2);
        const ContextId other = sketch_.process("/bin/b", 2);
        sketch_.add(other, program, sketch_.offset_of("prog", "cold").value, 3);
        sketch_.add(other, kernel, 16, 1);
        sketch_.window.counters = {{"lost.ring-full", 2}};
        sketch_.save();
        const auto functions = [](const std::string& word, Lines lines = Lines::none) {
            return Query{
                .specification = parse_specification({word}), .depth = Depth::functions, .lines = lines};
        };

        {
            const Redirection redirection(sketch_ / "printed");
            OpenSession session(current_);
            assert_text("2 read:0, 7 hot:0", rows_of(session.query(functions("tgid:1"))));
            std::filesystem::remove(sketch_ / "prog");
            std::filesystem::remove_all(sketch_ / "oprofile_data/images");
            for (int i = 0; i < 10; ++i) {
                assert_text("1 write:0, 3 cold:2", rows_of(session.query(functions("tgid:2", Lines::own))));
                assert_contains(error_from([&] { std::ignore = session.query(functions("tgid:3")); }),
                                "none of the session's 13 samples");
                const Profile profile = session.query(functions("event:cycles"));
                assert_text("1 write:0, 2 read:0, 3 cold:0, 7 hot:0", rows_of(profile));
                assert_text("the session has no cycles; showing cpu-clock in its place",
                            fmt::format("{}", fmt::join(profile.notices, "; ")));
                CPPUNIT_ASSERT_EQUAL(std::size_t{1}, profile.session.warnings.size());
                assert_text("lost-samples", profile.session.warnings.front().code);
            }
            assert_text("2 [unknown]:0, 7 [unknown]:0",
                        rows_of(OpenSession(current_).query(functions("tgid:1"))));
        }
        assert_text("", sketch_.read("printed"));
    }

    void only_so_many_images_stay_open() {
        build_program();
        const ContextId task = sketch_.process("/bin/a", 1);
        for (int i = 0; i < 8; ++i) {
            const std::string name = fmt::format("copy{}", i);
            std::filesystem::copy_file(sketch_ / "prog", sketch_ / name);
            sketch_.add(task, sketch_.file_image(name, false), sketch_.offset_of("prog", "hot").value, 1);
        }
        sketch_.save();

        OpenSession session(current_, {.max_open_images = 3});
        const std::ptrdiff_t before = open_files();
        for (const long named : {8, 3, 3}) {  // After the first query, only the open images have names.
            const Profile profile = session.query({.depth = Depth::functions});
            CPPUNIT_ASSERT_EQUAL(named, std::ranges::count(profile.functions, "hot", &Function::name));
            CPPUNIT_ASSERT_EQUAL(before + 3, open_files());
            sketch_.run("rm -f copy?");
        }
    }

    void a_query_without_stacks_loads_none() {
        constexpr std::uint32_t depth = 5000;
        const ContextId task = sketch_.process("/bin/a", 1);
        const ImageId image = sketch_.table_image("/bin/a", {{{0}, 8, "f"}});
        sketch_.recording.stack_depth = depth;
        for (std::uint32_t id = 1; id <= depth; ++id) {
            sketch_.tables.frames.push_back({StackId{id}, StackId{id - 1}, image});
        }
        sketch_.add(image, {.context = task, .stack = StackId{depth}, .samples = 4});
        sketch_.save();

        OpenSession session(current_);
        for (const bool with_stacks : {false, true, false}) {
            const Profile profile =
                session.query({.depth = Depth::functions,
                               .stacks = with_stacks ? std::optional(StackQuery{}) : std::nullopt});
            assert_text("4 f:0", rows_of(profile));
            CPPUNIT_ASSERT(profile.session.warnings.empty());
            CPPUNIT_ASSERT_EQUAL(std::size_t{with_stacks ? depth : 0}, profile.session.stacks.id_limit() - 1);
        }
    }

    void the_journal_is_decoded_once() {
        sketch_.add(sketch_.process("/bin/a", 1), sketch_.table_image("/bin/a", {}), 0, 4);
        sketch_.save();

        OpenSession session(current_);
        const std::string journal = "oprofile_data/samples/current/journal.000001";
        sketch_.write(journal, std::string(sketch_.read(journal).size(), 'x'));
        for (int i = 0; i < 2; ++i) {
            const Profile profile = session.query({});
            assert_text("a", profile.session.tasks[TaskId{1}].last_comm);
            CPPUNIT_ASSERT(profile.session.warnings.empty());
        }
        session.refresh();
        assert_text("damaged", session.query({}).session.warnings.at(0).code);
    }

    void a_refresh_takes_in_new_samples_and_the_time() {
        const Nanoseconds start = wall_clock_now() - 10 * minute;
        sketch_.recording.start_wall_time = sketch_.window.start_wall_time = start;
        const ContextId task = sketch_.process("/bin/a", 1);
        const ImageId image = sketch_.table_image("/bin/a", {});
        sketch_.add(task, image, 0, 4);
        const std::unique_ptr<SessionWriter> running = sketch_.save("current", false);

        OpenSession session(current_, {.now = start + second});
        const SampleBlock later{image, 0, 9 * minute, second, {{.context = task, .samples = 3}}};
        running->write_samples(sample_file_name(sketch_.tables.images.at(0)), {&later, 1});
        running->write(Window{.start = 9 * minute, .length = second, .start_wall_time = start + 9 * minute});
        const auto samples = [&](const std::vector<std::string>& words) {
            return std::to_string(
                session.query({.specification = parse_specification(words)}).total().samples);
        };
        assert_text("4 4", samples({}) + " " + samples({"time:-5m.."}));
        session.refresh();
        assert_text("7 3", samples({}) + " " + samples({"time:-5m.."}));
    }

    void a_refresh_closes_only_the_images_that_changed() {
        build_program();
        sketch_.run("cp prog removed && cp prog overwritten && touch -d yesterday overwritten");
        const ContextId task = sketch_.process("/bin/a", 1);
        sketch_.add(task, sketch_.file_image("removed", false), sketch_.offset_of("prog", "hot").value, 1);
        sketch_.add(task, sketch_.file_image("overwritten", false), sketch_.offset_of("prog", "hot").value,
                    2);
        sketch_.save();

        OpenSession session(current_);
        assert_text("1 hot:0, 2 hot:0", rows_of(session.query({.depth = Depth::functions})));
        sketch_.run("rm removed && echo other > overwritten");
        session.refresh();
        assert_text("1 hot:0, 2 [unknown]:0", rows_of(session.query({.depth = Depth::functions})));
    }

    void a_refresh_lets_go_of_the_old_generation() {
        sketch_.add(sketch_.process("/bin/a", 1), sketch_.table_image("/bin/a", {}), 0, 4);
        sketch_.save();
        OpenSession session(current_);
        const Profile earlier = session.query({});

        sketch_.run("cd oprofile_data/samples && mv current old && cp -r old current");
        const Directory old = Directory::open(sketch_ / "oprofile_data/samples/old");
        // This is how a daemon asks whether it is being read.
        CPPUNIT_ASSERT(flock(old.fd(), LOCK_EX | LOCK_NB) != 0);
        session.refresh();
        CPPUNIT_ASSERT_EQUAL(0, flock(old.fd(), LOCK_EX | LOCK_NB));
        std::filesystem::remove_all(old.path());
        CPPUNIT_ASSERT_EQUAL(earlier.total().samples, session.query({}).total().samples);
    }
};
REGISTER_SUITE(OpenSessionTest);

}  // namespace
}  // namespace op::test
