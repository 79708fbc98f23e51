#include "libop/files/directory.h"

#include "libop/base/file_io.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>
#include <cstdio>

namespace op {
namespace {

using test::assert_contains;
using test::error_from;
using Names = std::vector<std::string>;

mode_t permissions_of(const std::string& path) {
    struct stat status{};
    CPPUNIT_ASSERT_EQUAL(0, stat(path.c_str(), &status));
    return status.st_mode & ALLPERMS;
}

class DirectoryTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DirectoryTest);
    CPPUNIT_TEST(what_it_creates_is_private_whatever_the_umask);
    CPPUNIT_TEST(a_failure_names_the_path);
    CPPUNIT_TEST(writes_follow_a_renamed_folder);
    CPPUNIT_TEST(links_are_not_followed);
    CPPUNIT_TEST(a_fifo_is_refused_without_blocking);
    CPPUNIT_TEST(an_open_reader_keeps_the_replaced_content);
    CPPUNIT_TEST(a_file_with_the_longest_name_can_be_replaced);
    CPPUNIT_TEST(a_failed_replacement_leaves_no_draft);
    CPPUNIT_TEST(listing_is_sorted_and_repeatable);
    CPPUNIT_TEST(removing_a_tree_spares_what_it_links_to);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;

    [[nodiscard]] Directory top() const { return Directory::open(scratch_.path()); }

    void link(std::string_view name, std::string_view target) const {
        CPPUNIT_ASSERT_EQUAL(0, symlink((scratch_ / target).c_str(), (scratch_ / name).c_str()));
    }

    void what_it_creates_is_private_whatever_the_umask() {
        const mode_t usual_mask = umask(0);
        Directory::create(scratch_ / "a/b").make_directory("c").replace_file("file", "");
        CPPUNIT_ASSERT_EQUAL(mode_t{0}, umask(usual_mask));
        CPPUNIT_ASSERT_EQUAL(mode_t{0}, permissions_of(scratch_ / "a/b") & (S_IWGRP | S_IWOTH));
        CPPUNIT_ASSERT_EQUAL(mode_t{0700}, permissions_of(scratch_ / "a/b/c"));
        CPPUNIT_ASSERT_EQUAL(mode_t{0600}, permissions_of(scratch_ / "a/b/c/file"));
    }

    void a_failure_names_the_path() {
        const std::string file = scratch_.write("file", "");
        assert_contains(error_from([&] { Directory::open(scratch_ / "absent"); }),
                        scratch_ / "absent: No such");
        assert_contains(error_from([&] { Directory::create(file + "/below"); }), file + "/below");
        assert_contains(error_from([&] { (void)top().make_directory("file"); }), file + ": Not a directory");
        assert_contains(error_from([&] { top().rename("absent", "other"); }), scratch_ / "absent");
        CPPUNIT_ASSERT(!top().find_directory("absent"));
    }

    void writes_follow_a_renamed_folder() {
        const Directory folder = top().make_directory("old");
        top().rename("old", "new");
        folder.replace_file("file", "text");
        CPPUNIT_ASSERT(read_file(scratch_ / "new/file") == "text");
    }

    void links_are_not_followed() {
        const std::string target = scratch_.write("elsewhere/file", "untouched");
        link("to-folder", "elsewhere");
        link("to-file", "elsewhere/file");
        assert_contains(error_from([&] { (void)top().make_directory("to-folder"); }), "symbolic link");
        assert_contains(error_from([&] { (void)top().open_file("to-file", O_WRONLY | O_TRUNC); }),
                        "symbolic link");
        top().replace_file("to-file", "new");
        CPPUNIT_ASSERT(read_file(target) == "untouched");
        CPPUNIT_ASSERT(read_file(scratch_ / "to-file") == "new");
    }

    void a_fifo_is_refused_without_blocking() {
        CPPUNIT_ASSERT_EQUAL(0, mkfifo((scratch_ / "fifo").c_str(), S_IRWXU));
        assert_contains(error_from([&] { (void)top().open_file("fifo", O_RDONLY); }), "not a regular file");
    }

    void an_open_reader_keeps_the_replaced_content() {
        top().replace_file("file", "old");
        const UniqueFd reader = top().open_file("file", O_RDONLY);
        top().replace_file("file", "new");
        CPPUNIT_ASSERT(read_all(reader.get()) == "old");
        CPPUNIT_ASSERT(read_file(scratch_ / "file") == "new");
        CPPUNIT_ASSERT(top().list() == Names{"file"});
    }

    void a_file_with_the_longest_name_can_be_replaced() {
        const std::string name(NAME_MAX, 'n');
        top().replace_file(name, "text");
        CPPUNIT_ASSERT(read_file(scratch_ / name) == "text");
    }

    void a_failed_replacement_leaves_no_draft() {
        scratch_.write("taken/inside", "");
        assert_contains(error_from([&] { top().replace_file("taken", "text"); }), scratch_ / "taken");
        CPPUNIT_ASSERT(top().list() == Names{"taken"});
    }

    void listing_is_sorted_and_repeatable() {
        scratch_.write("b", "");
        scratch_.write(".hidden", "");
        link("a", "nowhere");
        const Directory folder = top();
        CPPUNIT_ASSERT(folder.list() == (Names{".hidden", "a", "b"}));
        CPPUNIT_ASSERT(folder.list() == (Names{".hidden", "a", "b"}));
        CPPUNIT_ASSERT(folder.contains("a"));
        CPPUNIT_ASSERT(!folder.contains("nowhere"));
    }

    void removing_a_tree_spares_what_it_links_to() {
        const std::string kept = scratch_.write("kept/file", "text");
        scratch_.write("tree/deep/file", "");
        link("tree/deep/link", "kept");
        top().remove("tree");
        top().remove("absent");
        CPPUNIT_ASSERT(top().list() == Names{"kept"});
        CPPUNIT_ASSERT(read_file(kept) == "text");
    }
};
REGISTER_SUITE(DirectoryTest);

}  // namespace
}  // namespace op
