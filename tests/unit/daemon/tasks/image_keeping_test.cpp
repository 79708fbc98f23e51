#include "daemon/host/live_host.h"
#include "daemon/keeper/keep_image.h"
#include "libop/base/content_hash.h"
#include "libop/base/file_io.h"
#include "tests/unit/support.h"

#include <filesystem>
#include <thread>

namespace op {
namespace {

class ImageKeepingTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ImageKeepingTest);
    CPPUNIT_TEST(mappings_of_one_file_share_an_image);
    CPPUNIT_TEST(a_file_deleted_after_it_was_held_is_kept);
    CPPUNIT_TEST(a_file_replaced_before_it_was_held_is_refused);
    CPPUNIT_TEST(a_file_rewritten_before_it_was_held_is_refused);
    CPPUNIT_TEST(a_file_rewritten_after_it_was_held_is_not_kept);
    CPPUNIT_TEST(a_file_over_the_limit_keeps_only_its_function_table);
    CPPUNIT_TEST(data_that_is_no_program_is_never_copied);
    CPPUNIT_TEST(a_released_file_is_found_again_but_not_its_replacement);
    CPPUNIT_TEST_SUITE_END();

public:
    // Every suite is constructed at the start, and its threads would be there when another forks.
    void setUp() override {
        host_ = std::make_unique<LiveHost>(KernelSpace([](std::string_view) { return ""; }), std::nullopt);
    }
    void tearDown() override { host_.reset(); }

private:
    test::ScratchFolder scratch_;
    std::unique_ptr<LiveHost> host_;
    const std::string program_ = read_file("/bin/true").value_or("");
    const std::string path_ = scratch_.write("program", program_);

    /// The record of a process that mapped the file just now, and has gone since.
    [[nodiscard]] Change map_file() const {
        const FileStamp stamp = stamp_of(open_regular_file(path_).get()).value_or(FileStamp{});
        Change change{
            record_clock_now(),
            CodeMapped{{INT32_MAX, INT32_MAX}, {0x1000}, {0x2000}, {}, stamp.device, stamp.inode, 0, path_}};
        std::this_thread::sleep_for(std::chrono::milliseconds(25));  // File times move in ticks.
        return change;
    }

    ImageRef hold(const Change& change) {
        return host_->open_mapping({std::get<CodeMapped>(change.what), change.time}).image;
    }

    ImageContent keep(const ImageRef& image, const KeepOptions& options = {}) {
        StoreGate gate;
        return keep_image(*image, ImageStore(Directory::create(scratch_ / "images")), options, {}, gate);
    }

    void assert_refused(const ImageRef& image, std::string_view why) {
        const ImageContent content = keep(image);
        test::assert_contains(content.problem, why);
        assert_nothing_kept(content);
    }

    void assert_nothing_kept(const ImageContent& content) const {
        CPPUNIT_ASSERT(!content.kept && content.hash.empty());
        CPPUNIT_ASSERT(Directory::open(scratch_ / "images").list().empty());
    }

    /// In place, with the same size and modification time, as `cp -p` of a reproducible build leaves it.
    void rewrite() {
        const auto time = std::filesystem::last_write_time(path_);
        scratch_.write("program", std::string(program_).replace(1000, 3, "new"));
        std::filesystem::last_write_time(path_, time);
    }

    void mappings_of_one_file_share_an_image() {
        const ImageRef first = hold(map_file());
        CPPUNIT_ASSERT(first->file && hold(map_file()) == first);
        rewrite();
        const ImageRef second = hold(map_file());
        CPPUNIT_ASSERT(second->file && second != first);
    }

    void a_file_deleted_after_it_was_held_is_kept() {
        const ImageRef image = hold(map_file());
        std::filesystem::remove(path_);
        const ImageContent content = keep(image);
        CPPUNIT_ASSERT(content.kept && content.hash == content_hash(program_));
        CPPUNIT_ASSERT(read_file(kept_image_path(scratch_ / "images", content.hash)) == program_);
    }

    void a_file_replaced_before_it_was_held_is_refused() {
        const Change mapped = map_file();
        std::filesystem::rename(scratch_.write("other", program_), path_);
        assert_refused(hold(mapped), "another file had taken its place");
    }

    void a_file_rewritten_before_it_was_held_is_refused() {
        const Change mapped = map_file();
        rewrite();
        assert_refused(hold(mapped), "had been changed");
    }

    void a_file_rewritten_after_it_was_held_is_not_kept() {
        const ImageRef image = hold(map_file());
        rewrite();
        assert_refused(image, "overwritten");
    }

    void a_file_over_the_limit_keeps_only_its_function_table() {
        const ImageContent content = keep(hold(map_file()), {.max_size = program_.size() - 1});
        CPPUNIT_ASSERT(!content.kept && content.hash == content_hash(program_));
        test::assert_contains(content.problem, "limit");
        CPPUNIT_ASSERT(Directory::open(scratch_ / "images").list() ==
                       std::vector{symbols_file_name(content.functions_hash)});
    }

    void a_released_file_is_found_again_but_not_its_replacement() {
        const ImageRef image = hold(map_file());
        image->file->release_unless_used_since(UINT64_MAX);
        CPPUNIT_ASSERT(!image->file->handle());
        CPPUNIT_ASSERT_EQUAL(program_.substr(0, 64), host_->read_file(image, {}, 64));

        image->file->release_unless_used_since(UINT64_MAX);
        std::filesystem::rename(scratch_.write("other", program_), path_);
        assert_refused(image, "could not be opened again");
    }

    void data_that_is_no_program_is_never_copied() {
        scratch_.write("program", "somebody's secrets");
        const ImageRef image = hold(map_file());
        CPPUNIT_ASSERT(image->is_anonymous() && !image->file);
        assert_nothing_kept(keep(image));
    }
};
REGISTER_SUITE(ImageKeepingTest);

}  // namespace
}  // namespace op
