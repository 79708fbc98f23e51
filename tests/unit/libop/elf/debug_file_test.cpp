#include "libop/elf/debug_file.h"

#include "tests/unit/libop/elf/workshop.h"

#include <fmt/format.h>

namespace op {

class DebugFileTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DebugFileTest);
    CPPUNIT_TEST(is_found_in_each_place_under_any_root);
    CPPUNIT_TEST(another_builds_data_is_not_used);
    CPPUNIT_TEST(without_build_ids_the_checksum_decides);
    CPPUNIT_TEST(fifo_and_the_image_itself_are_passed_over);
    CPPUNIT_TEST_SUITE_END();

    /// Makes the stripped `image`, its data `program.debug`, and `other.debug` from other source.
    void build(const std::string& id, const std::string& other_id) {
        shop_.write("a.c", "int main(void) { return VALUE; }");
        shop_.run(fmt::format(
            "gcc -g -DVALUE=1 -Wl,--build-id={} a.c -o whole; objcopy --only-keep-debug whole program.debug;"
            "gcc -g -DVALUE=1000+2 -O1 -Wl,--build-id={} a.c -o other; objcopy --only-keep-debug other "
            "other.debug;"
            "objcopy --strip-all --add-gnu-debuglink=program.debug whole image",
            id, other_id));
    }

    std::unique_ptr<ElfFile> search() {
        return find_debug_file(*shop_.open("image"),
                               {"/opt/bin/program", {shop_ / "nothing", shop_ / "root"}});
    }

    bool finds(const std::string& file, const std::string& place) {
        shop_.run(fmt::format("rm -rf root; install -D {} root{}", file, place));
        return search() != nullptr;
    }

    void is_found_in_each_place_under_any_root() {
        build("0xabcdef01", "0xabcdef02");
        CPPUNIT_ASSERT(finds("program.debug", "/usr/lib/debug/.build-id/ab/cdef01.debug"));
        CPPUNIT_ASSERT(finds("program.debug", "/opt/bin/program.debug"));
        CPPUNIT_ASSERT(finds("program.debug", "/opt/bin/.debug/program.debug"));
        CPPUNIT_ASSERT(finds("program.debug", "/usr/lib/debug/opt/bin/program.debug"));
        CPPUNIT_ASSERT(!finds("program.debug", "/opt/program.debug"));
    }

    void another_builds_data_is_not_used() {
        build("0xabcdef01", "0xabcdef02");
        CPPUNIT_ASSERT(!finds("other.debug", "/usr/lib/debug/.build-id/ab/cdef01.debug"));
        CPPUNIT_ASSERT(!finds("other.debug", "/opt/bin/program.debug"));
        shop_.run("install -D program.debug root/opt/bin/.debug/program.debug");
        CPPUNIT_ASSERT_MESSAGE("a later match is still found", search() != nullptr);
    }

    void without_build_ids_the_checksum_decides() {
        build("none", "none");
        CPPUNIT_ASSERT(finds("program.debug", "/opt/bin/program.debug"));
        CPPUNIT_ASSERT(!finds("other.debug", "/opt/bin/program.debug"));
    }

    void fifo_and_the_image_itself_are_passed_over() {
        build("0xabcdef01", "0xabcdef02");
        CPPUNIT_ASSERT(!finds("image", "/opt/bin/program.debug"));
        shop_.run(
            "mkdir root/opt/bin/.debug; mkfifo root/opt/bin/.debug/program.debug;"
            "install -D program.debug root/usr/lib/debug/opt/bin/program.debug");
        const auto found = search();
        CPPUNIT_ASSERT(found && found->has_dwarf());
    }

    test::Workshop shop_;
};
REGISTER_SUITE(DebugFileTest);

}  // namespace op
