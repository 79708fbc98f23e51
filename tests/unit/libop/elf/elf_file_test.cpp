#include "libop/elf/elf_file.h"

#include "libop/base/text.h"
#include "tests/unit/libop/elf/workshop.h"

#include <elf.h>
#include <fmt/format.h>

#include <cstring>

namespace op {
namespace {

constexpr std::string_view marked_program = R"(
    __asm__(".text\n.globl in_code\nin_code: .ascii \"CODE-MARK\"");
    char in_data[] = "DATA-MARK";
    char in_bss[1 << 16];
    int main(void) { return 0; }
)";

}  // namespace

class ElfFileTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ElfFileTest);
    CPPUNIT_TEST(offsets_convert_in_every_linkers_layout);
    CPPUNIT_TEST(build_id_is_found_with_and_without_sections);
    CPPUNIT_TEST(what_is_not_elf_is_refused);
    CPPUNIT_TEST(compressed_sections_read_as_plain_ones);
    CPPUNIT_TEST(file_truncated_while_open_reads_as_empty);
    CPPUNIT_TEST_SUITE_END();

    void check_mark(const std::string& symbol, const std::string& mark, const std::string& how) {
        const auto file = shop_.open("program");
        const FileOffset offset{shop_.read("program").find(mark)};
        const ElfAddress address = shop_.address("program", symbol);
        CPPUNIT_ASSERT_MESSAGE(how, file->address_of(offset) == address);
        CPPUNIT_ASSERT_MESSAGE(how, file->offset_of(address) == offset);
        CPPUNIT_ASSERT_EQUAL_MESSAGE(how, mark, file->bytes_at(address, mark.size()));
    }

    void offsets_convert_in_every_linkers_layout() {
        shop_.write("a.c", marked_program);
        for (const std::string& linker : test::Workshop::linkers()) {
            for (const char* flags : {"-pie", "-no-pie", "-m32 -pie"}) {
                const std::string command = fmt::format("gcc -fuse-ld={} {} a.c -o program", linker, flags);
                shop_.run(command);
                check_mark("in_code", "CODE-MARK", command);
                check_mark("in_data", "DATA-MARK", command);
                const auto file = shop_.open("program");
                CPPUNIT_ASSERT(!file->offset_of(shop_.address("program", "in_bss")));
                CPPUNIT_ASSERT(!file->address_of({shop_.read("program").size() - 1}));
            }
        }
    }

    void build_id_is_found_with_and_without_sections() {
        shop_.write("a.c", marked_program);
        shop_.run(
            "gcc a.c -Wl,--build-id=0x0123456789abcdef00 -o with; gcc a.c -Wl,--build-id=none -o without");
        CPPUNIT_ASSERT_EQUAL(std::string("0123456789abcdef00"), to_hex(shop_.open("with")->build_id()));
        CPPUNIT_ASSERT_EQUAL(std::string(), shop_.open("without")->build_id());

        std::string bytes = shop_.read("with");
        shop_.write("cut", bytes.substr(0, 4096));
        std::memset(&bytes[offsetof(Elf64_Ehdr, e_shoff)], 0, sizeof(Elf64_Off));
        std::memset(&bytes[offsetof(Elf64_Ehdr, e_shnum)], 0, 2 * sizeof(Elf64_Half));
        shop_.write("bare", bytes);
        for (const char* name : {"bare", "cut"}) {
            CPPUNIT_ASSERT(shop_.open(name)->sections().empty());
            CPPUNIT_ASSERT_EQUAL(std::string("0123456789abcdef00"), to_hex(shop_.open(name)->build_id()));
        }
    }

    void what_is_not_elf_is_refused() {
        shop_.run("mkfifo fifo; mkdir folder; : >empty; printf '\\177ELF\\2\\1\\1' >stump; seq 100 >text");
        for (const char* name : {"fifo", "folder", "empty", "stump", "text", "missing"}) {
            CPPUNIT_ASSERT_MESSAGE(name, !ElfFile::open(shop_ / name));
        }
        CPPUNIT_ASSERT(!ElfFile::open(UniqueFd{}));
    }

    void compressed_sections_read_as_plain_ones() {
        const std::string content(5000, 'x');
        shop_.write("content", content);
        shop_.write("a.c", marked_program);
        shop_.run("gcc a.c -o a; objcopy --add-section .debug_str=content a");
        for (const char* format : {"zlib", "zlib-gnu"}) {
            shop_.run(fmt::format("objcopy --compress-debug-sections={} a packed", format));
            for (const auto access : {ElfFile::Access::read, ElfFile::Access::mapped}) {
                const auto file = ElfFile::open(shop_ / "packed", access);
                const ElfSection* section = file->find_debug_section(".debug_str");
                CPPUNIT_ASSERT(section != nullptr && section->size < 100);
                CPPUNIT_ASSERT(file->contents(section) == content);
                CPPUNIT_ASSERT_MESSAGE("the second time", file->contents(section) == content);
            }
        }
    }

    void file_truncated_while_open_reads_as_empty() {
        shop_.write("a.c", marked_program);
        shop_.run("gcc a.c -Wl,--build-id -o a");
        const auto file = shop_.open("a");
        shop_.run(": >a");
        CPPUNIT_ASSERT(file->find_section(".text") != nullptr);
        CPPUNIT_ASSERT(file->contents(file->find_section(".text")).empty());
        CPPUNIT_ASSERT(file->build_id().empty());
    }

    test::Workshop shop_;
};
REGISTER_SUITE(ElfFileTest);

}  // namespace op
