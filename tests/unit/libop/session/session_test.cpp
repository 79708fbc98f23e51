#include "libop/base/content_hash.h"
#include "libop/base/file_io.h"
#include "libop/images/image_store.h"
#include "libop/reader/session_reader.h"
#include "libop/writer/session_writer.h"
#include "tests/unit/support.h"

#include <filesystem>

namespace op {
namespace {

class StoredSessionTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(StoredSessionTest);
    CPPUNIT_TEST(a_recording_without_samples_is_a_session);
    CPPUNIT_TEST(two_recordings_keep_their_tasks_apart_and_share_an_image);
    CPPUNIT_TEST(two_contents_at_one_path_are_two_images);
    CPPUNIT_TEST(an_unfinished_recording_is_running_and_then_cut_short);
    CPPUNIT_TEST(a_missing_or_cut_file_is_noticed);
    CPPUNIT_TEST(rows_whose_tables_are_lost_count_as_unknown);
    CPPUNIT_TEST(a_large_page_is_split_and_keeps_its_links);
    CPPUNIT_TEST(only_the_journal_has_a_journals_name);
    CPPUNIT_TEST(the_image_store_keeps_only_what_has_its_hash);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;
    const std::string folder_ = scratch_ / "samples/current";
    const ImageInfo image_{.id = ImageId{1}, .kind = ImageKind::file, .path = "/bin/demo"};

    [[nodiscard]] SessionWriter begin() const {
        return {Directory::create(folder_), {.host = "db1", .events = {{.name = "cpu-clock"}}}};
    }

    /// One task, with five samples in one image.
    void record(const std::string& comm, const std::string& content) const {
        SessionWriter writer = begin();
        writer.write(JournalPage{
            .starts = {{.id = TaskId{1}, .process = TaskId{1}, .pid = 9, .tid = 9, .comm = comm}}});
        writer.write(TablesPage{
            {image_}, {{ImageId{1}, content_hash(content)}}, {{ContextId{1}, TaskId{1}, "/bin/demo", comm}}});
        const SampleBlock block{.image = ImageId{1},
                                .rows = {{.context = ContextId{1}, .samples = 5, .weight = 50}}};
        writer.write_samples(sample_file_name(image_), {&block, 1});
        writer.write(Window{.length = 10, .charged = CpuTime{3, 4}, .counters = {{"lost.ring-full", 2}}});
        writer.finish(10);
    }

    /// "COMM IMAGE-ID SAMPLES;" for each row, then the code of each warning.
    [[nodiscard]] std::string summary() const {
        SessionReader reader({folder_});
        const Session& session = reader.session();
        std::string text;
        reader.read_samples([&](const SampleBlock& block, std::uint32_t) {
            for (const SampleRow& row : block.rows) {
                text += session.tasks[session.contexts[row.context].task].last_comm + " " +
                        std::to_string(number_of(block.image)) + " " + std::to_string(row.samples) + ";";
            }
        });
        for (const Warning& warning : session.warnings) {
            text += " " + warning.code;
        }
        return text;
    }

    void a_recording_without_samples_is_a_session() {
        begin().finish(0);
        CPPUNIT_ASSERT_EQUAL(std::string(), summary());
        CPPUNIT_ASSERT_EQUAL(std::string("db1"), SessionReader({folder_}).session().recordings.at(0).host);
    }

    void two_recordings_keep_their_tasks_apart_and_share_an_image() {
        record("first", "code");
        record("second", "code");
        CPPUNIT_ASSERT_EQUAL(std::string("first 1 5;second 1 5;"), summary());
        CPPUNIT_ASSERT_EQUAL(std::uint64_t{4},
                             SessionReader({folder_}).session().counted(counter_group::lost));
    }

    void two_contents_at_one_path_are_two_images() {
        record("first", "old code");
        record("second", "new code");
        CPPUNIT_ASSERT_EQUAL(std::string("first 1 5;second 2 5;"), summary());
    }

    void an_unfinished_recording_is_running_and_then_cut_short() {
        {
            const SessionWriter writer = begin();
            std::filesystem::resize_file(folder_ + "/manifest",
                                         std::filesystem::file_size(folder_ + "/manifest") + 5);
            CPPUNIT_ASSERT_EQUAL(std::string(), summary());
        }
        CPPUNIT_ASSERT_EQUAL(std::string(" damaged cut-short"), summary());
        record("after", "code");
        CPPUNIT_ASSERT_EQUAL(std::string("after 1 5; damaged cut-short"), summary());
    }

    void a_missing_or_cut_file_is_noticed() {
        record("a", "code");
        const std::string samples = folder_ + "/" + sample_file_name(image_);
        std::filesystem::resize_file(samples, file_header_size);
        CPPUNIT_ASSERT_EQUAL(std::string(" damaged"), summary());
        std::filesystem::remove(samples);
        CPPUNIT_ASSERT_EQUAL(std::string(" missing-file"), summary());
    }

    void rows_whose_tables_are_lost_count_as_unknown() {
        record("a", "code");
        std::filesystem::remove(folder_ + "/tables.000001");
        CPPUNIT_ASSERT_EQUAL(std::string("[unknown] 0 5; missing-file lost-entries"), summary());
    }

    void a_large_page_is_split_and_keeps_its_links() {
        JournalPage page;
        for (std::uint32_t id = 1; id <= 5000; ++id) {
            page.starts.push_back({.id = TaskId{id}, .creator = TaskId{id - 1}, .process = TaskId{1}});
            page.execs.push_back(
                {.task = TaskId{id}, .time = 1, .comm = "exec", .command_line = std::string(4096, 'x')});
        }
        page.renames.push_back({TaskId{5000}, 2, "renamed"});
        begin().write(page);
        SessionReader reader({folder_});
        const Task& last = reader.session().tasks[TaskId{5000}];
        CPPUNIT_ASSERT_EQUAL(4999U, number_of(last.creator));
        CPPUNIT_ASSERT_EQUAL(std::string("renamed"), last.last_comm);
        CPPUNIT_ASSERT_EQUAL(std::size_t{4096}, last.execs.at(0).command_line.size());
    }

    void only_the_journal_has_a_journals_name() {
        CPPUNIT_ASSERT(sample_file_name({.kind = ImageKind::file, .path = "/bin/journalctl"})
                           .starts_with("_journalctl-"));
        CPPUNIT_ASSERT(
            sample_file_name({.kind = ImageKind::file, .path = "/tmp/..\n a/.b c\xff"}).starts_with("bc-"));
    }

    void the_image_store_keeps_only_what_has_its_hash() {
        const std::string store_path = scratch_ / "images";
        const ImageStore store(Directory::create(store_path));
        const UniqueFd file = open_regular_file(scratch_.write("program", "code"));
        CPPUNIT_ASSERT(!store.store_file(file.get(), content_hash("what it was")));
        CPPUNIT_ASSERT(Directory::open(store_path).list().empty());
        CPPUNIT_ASSERT(store.store_file(file.get(), content_hash("code")));
        CPPUNIT_ASSERT(read_file(kept_image_path(store_path, content_hash("code"))) == "code");

        const std::vector<Symbol> symbols{{{0x20}, 0, "sizeless"},
                                          {{0x10}, 4, std::string(500000, 'n'), {std::string(30000, 'a')}},
                                          {{0x30}, 2, "one", {"two", "three"}},
                                          {{UINT64_MAX}, 1, ""}};
        const std::string hash = store.store_symbols(encode_symbols(symbols));
        CPPUNIT_ASSERT(load_kept_symbols(store_path, hash) == symbols);
        std::filesystem::resize_file(kept_image_path(store_path, hash + ".symbols"), file_header_size);
        CPPUNIT_ASSERT(!load_kept_symbols(store_path, hash));
    }
};
REGISTER_SUITE(StoredSessionTest);

}  // namespace
}  // namespace op
