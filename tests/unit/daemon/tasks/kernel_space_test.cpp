#include "daemon/kernel/kernel_space.h"

#include "daemon/records/records.h"
#include "libop/symbols/kallsyms.h"
#include "tests/unit/support.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::string_view kernel_symbols =
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff81000000 T _stext\n"
    "ffffffff81000000 T startup_64\n"
    "ffffffff81000100 T __memcpy\n"
    "ffffffff81000100 T memcpy\n"
    "ffffffff81000180 T __ia32_sys_getpid\n"
    "ffffffff81000180 T __x64_sys_getpid\n"
    "ffffffff81000200 T _etext\n"
    "ffffffff82000000 t boot_only\n"
    "ffffffff82000100 T _einittext\n";

class KernelSpaceTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(KernelSpaceTest);
    CPPUNIT_TEST(functions_get_their_public_names_and_end_at_their_neighbours);
    CPPUNIT_TEST(folded_static_functions_keep_their_names);
    CPPUNIT_TEST(a_module_loaded_in_anothers_place_gets_its_own_names);
    CPPUNIT_TEST(hidden_addresses_give_one_image_and_the_reason);
    CPPUNIT_TEST_SUITE_END();

    void functions_get_their_public_names_and_end_at_their_neighbours() {
        const std::string text = std::string(kernel_symbols) +
                                 "ffffffffc0001040 t last\t[fs]\nffffffffc0001000 t first\t[fs]\n"
                                 "ffffffffc0005000 t bpf_prog_1234_x\t[bpf]\n";
        std::string listing;
        for (const KernelUnit& unit : parse_kallsyms(text, "fs 16384 0 - Live 0xffffffffc0001000\n")) {
            for (const Symbol& symbol : unit.symbols) {
                listing += fmt::format("{}:{} {:x}+{:x}\n", unit.module, symbol.name, symbol.start.value,
                                       symbol.size);
            }
        }
        CPPUNIT_ASSERT_EQUAL(std::string(":startup_64 0+100\n:memcpy 100+80\n:__x64_sys_getpid "
                                         "180+80\nfs:first 0+40\nfs:last 40+fc0\n"),
                             listing);
    }

    void folded_static_functions_keep_their_names() {
        const std::vector<Symbol> symbols =
            parse_kallsyms(
                "ffffffff81000000 t show_b\nffffffff81000000 t show_a\nffffffff81000000 T _stext\n"
                "ffffffff81000100 t __do_sys_sync\nffffffff81000100 T __x64_sys_sync\n"
                "ffffffff81000200 T _etext\n",
                "")
                .at(0)
                .symbols;
        CPPUNIT_ASSERT((symbols == std::vector<Symbol>{{{0}, 0x100, "show_a", {"show_b"}},
                                                       {{0x100}, 0x100, "__x64_sys_sync"}}));
    }

    void a_module_loaded_in_anothers_place_gets_its_own_names() {
        std::string module = "old";
        KernelSpace kernel([&](std::string_view file) {
            return file == "modules"
                       ? module + " 4096 0 - Live 0xffffffffc0001000\n"
                       : fmt::format("{}ffffffffc0001000 t {}_work\t[{}]\n", kernel_symbols, module, module);
        });
        const auto image_at = [&](std::uint64_t address, Nanoseconds time) {
            return (*kernel.locate({address}, time).image)->info.path;
        };
        CPPUNIT_ASSERT_EQUAL(std::string("kallsyms"), image_at(0xffffffff810001ff, 1));
        CPPUNIT_ASSERT_EQUAL(std::string("[kernel code]"), image_at(0xffffffff81000200, 1));
        CPPUNIT_ASSERT_EQUAL(std::string("[old]"), image_at(0xffffffffc0001010, 1));
        module = "new";
        CPPUNIT_ASSERT_EQUAL(std::string("[kernel code]"),
                             image_at(0xffffffffc0001010, record_clock_now() - 1));
        CPPUNIT_ASSERT_EQUAL(std::string("[new]"), image_at(0xffffffffc0001010, record_clock_now()));
    }

    void hidden_addresses_give_one_image_and_the_reason() {
        KernelSpace kernel(
            [](std::string_view) { return "0000000000000000 T _stext\n0000000000000000 T memcpy\n"; });
        const ImageLocation location = kernel.locate({0xffffffff81000100}, 1);
        CPPUNIT_ASSERT(!location.known && location.offset.value == 0);
        test::assert_contains((*location.image)->problem, "kptr_restrict");
    }
};
REGISTER_SUITE(KernelSpaceTest);

}  // namespace
}  // namespace op
