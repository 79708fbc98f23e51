#include "libop/base/file_io.h"

#include "tests/unit/support.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdint>

namespace op {
namespace {

using namespace std::string_literals;

/// The errno that reading `path` fails with, or 0.
int read_failure(const std::string& path, std::size_t limit = default_read_limit) {
    return read_file(path, limit) ? 0 : errno;
}

bool is_open(int fd) {
    return fcntl(fd, F_GETFD) != -1;
}

class FileIoTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FileIoTest);
    CPPUNIT_TEST(a_file_of_many_buffers_is_read_whole);
    CPPUNIT_TEST(a_proc_file_is_read_though_its_size_is_zero);
    CPPUNIT_TEST(the_limit_is_the_largest_size_allowed);
    CPPUNIT_TEST(only_regular_files_are_opened);
    CPPUNIT_TEST(read_at_stops_at_the_end);
    CPPUNIT_TEST(read_at_survives_an_absurd_size);
    CPPUNIT_TEST(a_deleted_file_is_reached_through_its_descriptor);
    CPPUNIT_TEST(a_full_disk_is_named_with_its_cure);
    CPPUNIT_TEST(a_descriptor_is_closed_by_its_last_owner);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;

    void a_file_of_many_buffers_is_read_whole() {
        const std::string content = std::string(200'000, 'x') + "\0end"s;
        CPPUNIT_ASSERT(read_file(scratch_.write("file", content)) == content);
    }

    void a_proc_file_is_read_though_its_size_is_zero() {
        CPPUNIT_ASSERT(read_file("/proc/sys/kernel/ostype") == "Linux\n");
    }

    void the_limit_is_the_largest_size_allowed() {
        const std::string file = scratch_.write("file", "12345");
        CPPUNIT_ASSERT_EQUAL(0, read_failure(file, 5));
        CPPUNIT_ASSERT_EQUAL(EFBIG, read_failure(file, 4));
    }

    void only_regular_files_are_opened() {
        CPPUNIT_ASSERT_EQUAL(0, mkfifo((scratch_ / "fifo").c_str(), S_IRWXU));
        CPPUNIT_ASSERT_EQUAL(EINVAL, read_failure(scratch_ / "fifo"));
        CPPUNIT_ASSERT_EQUAL(EINVAL, read_failure("/dev/zero"));
        CPPUNIT_ASSERT_EQUAL(EISDIR, read_failure(scratch_.path()));
        CPPUNIT_ASSERT_EQUAL(ENOENT, read_failure(scratch_ / "absent"));
    }

    void read_at_stops_at_the_end() {
        const UniqueFd file = open_regular_file(scratch_.write("file", "0123456789"));
        CPPUNIT_ASSERT_EQUAL("234"s, read_at(file.get(), 2, 3));
        CPPUNIT_ASSERT_EQUAL("89"s, read_at(file.get(), 8, 3));
        CPPUNIT_ASSERT_EQUAL(""s, read_at(file.get(), UINT64_MAX, 3));
    }

    // Sizes often come from the header of a file that may be damaged.
    void read_at_survives_an_absurd_size() {
        const std::string content(3'000'000, 'x');
        const UniqueFd file = open_regular_file(scratch_.write("file", "head" + content));
        CPPUNIT_ASSERT(read_at(file.get(), 4, SIZE_MAX) == content);
    }

    void a_deleted_file_is_reached_through_its_descriptor() {
        const std::string path = scratch_.write("file", "text");
        const UniqueFd file = open_regular_file(path);
        CPPUNIT_ASSERT(read_link(descriptor_path(file.get())).value_or("").ends_with("/file"));
        CPPUNIT_ASSERT(!read_link(path));
        CPPUNIT_ASSERT_EQUAL(0, unlink(path.c_str()));
        CPPUNIT_ASSERT(read_file(descriptor_path(file.get())) == "text");
    }

    void a_full_disk_is_named_with_its_cure() {
        const UniqueFd full{open("/dev/full", O_WRONLY | O_CLOEXEC)};
        test::assert_contains(test::error_from([&] { write_all(full.get(), "text", "the journal"); }),
                              "cannot write the journal: No space left on device\nFree some space");
    }

    void a_descriptor_is_closed_by_its_last_owner() {
        UniqueFd first = open_regular_file(scratch_.write("file", ""));
        const int fd = first.get();
        UniqueFd last = std::move(first);
        first = UniqueFd{};
        CPPUNIT_ASSERT(is_open(fd));
        last = UniqueFd{};
        CPPUNIT_ASSERT(!is_open(fd));
    }
};
REGISTER_SUITE(FileIoTest);

}  // namespace
}  // namespace op
