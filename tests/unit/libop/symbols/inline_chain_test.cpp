#include "libop/base/text.h"
#include "libop/symbols/demangle.h"
#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::string_view nested_header = R"(#define INLINE inline __attribute__((always_inline))
namespace deep { struct Box {
    static INLINE void inner() { __asm__ volatile(".globl in_inner\nin_inner: nop"); } }; }
INLINE void middle(int) {
    deep::Box::inner();
})";
constexpr std::string_view nested_source = R"(#include "a.h"
int main() {
    middle(1);
    __asm__ volatile(".globl in_main\nin_main: nop");
})";
constexpr std::string_view whole_chain =
    "deep::Box::inner() a.h:3 from a.h:5; middle(int) a.h:4 from a.cpp:3; ";

std::string place(const SourceLine& source_line) {
    return fmt::format("{}:{}", base_name(source_line.file), source_line.line);
}

}  // namespace

class InlineChainTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(InlineChainTest);
    CPPUNIT_TEST(chain_is_found_in_every_form_of_debug_data);
    CPPUNIT_TEST(name_without_linkage_has_its_scopes);
    CPPUNIT_TEST(link_time_inlining_crosses_units);
    CPPUNIT_TEST(dwz_file_is_found_from_a_kept_copy_and_by_build_id);
    CPPUNIT_TEST(wrong_dwz_file_is_not_used);
    CPPUNIT_TEST(wrong_dwo_file_leaves_only_lines);
    CPPUNIT_TEST(cycles_among_entries_end);
    CPPUNIT_TEST(checksum_is_the_sources_md5);
    CPPUNIT_TEST(mini_debug_info_adds_names_and_keeps_public_ones);
    CPPUNIT_TEST_SUITE_END();

    void build(const std::string& compiler, const std::string& afterwards = "") {
        shop_.write("a.h", nested_header);
        shop_.write("a.cpp", nested_source);
        shop_.run(fmt::format("{0} -g -O2 -c a.cpp; {0} -g -O2 a.o -o a; {1}", compiler, afterwards));
    }

    std::string chain(const std::string& file, const DebugSearch& search,
                      const std::string& label = "in_inner") {
        ImageSymbols symbols(shop_.open(file), search);
        std::string text;
        for (const InlinedCall& call : symbols.inlines_at(shop_.address(file, label))) {
            text += fmt::format("{} {} from {}; ", demangle(call.name, Demangle::normal),
                                place(call.declaration), place(call.call_site));
        }
        return text;
    }

    std::string chain() { return chain("a", {shop_ / "a"}); }

    std::string line() {
        return place(ImageSymbols(shop_.open("a"), {shop_ / "a"})
                         .line_at(shop_.address("a", "in_inner"))
                         .value_or(SourceLine{}));
    }

    void chain_is_found_in_every_form_of_debug_data() {
        const std::string zstd = "objcopy --compress-debug-sections=zstd a; readelf -t a | grep ZSTD";
        const std::vector<std::pair<std::string, std::string>> forms{{"gcc -gdwarf-4", ""},
                                                                     {"gcc -gdwarf-5", zstd},
                                                                     {"gcc -m32", zstd},
                                                                     {"gcc -gdwarf-4 -gsplit-dwarf", ""},
                                                                     {"gcc -gdwarf-5 -gsplit-dwarf", ""},
                                                                     {"clang -gdwarf-4", ""},
                                                                     {"clang -gdwarf-5", ""},
                                                                     {"clang -gdwarf-4 -gsplit-dwarf", ""},
                                                                     {"clang -gdwarf-5 -gsplit-dwarf", ""}};
        for (const auto& [compiler, afterwards] : forms) {
            build(compiler, afterwards);
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, std::string(whole_chain), chain());
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, std::string(), chain("a", {shop_ / "a"}, "in_main"));
        }
    }

    void name_without_linkage_has_its_scopes() {
        shop_.write("a.cpp", R"(namespace outer { namespace { struct Box { static void inner(); };
            inline void Box::inner() { __asm__ volatile(".globl in_inner\nin_inner: nop"); } } }
            int main() { outer::Box::inner(); })");
        shop_.run("gcc -g -O2 a.cpp -o a");
        CPPUNIT_ASSERT_EQUAL(std::string("outer::(anonymous namespace)::Box::inner a.cpp:2 from a.cpp:3; "),
                             chain());
    }

    void link_time_inlining_crosses_units() {
        shop_.write("a.c", "void inner(void);\nint main(void) { inner(); }");
        shop_.write("b.c", R"(void inner(void) { __asm__ volatile(".globl in_inner\nin_inner: nop"); })");
        for (const std::string compiler : {"gcc", "clang -fuse-ld=lld"}) {
            shop_.run(compiler + " -g -O2 -flto a.c b.c -o a");
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, std::string("inner b.c:1 from a.c:2; "), chain());
        }
    }

    void dwz_file_is_found_from_a_kept_copy_and_by_build_id() {
        build("gcc", "cp a b; dwz -m common -r a b; mkdir kept; mv a kept");
        CPPUNIT_ASSERT_EQUAL(std::string(whole_chain), chain("kept/a", {shop_ / "a"}));

        const std::string id = to_hex(shop_.open("common")->build_id());
        shop_.run(fmt::format("d=usr/lib/debug/.build-id/{}; mkdir -p $d; mv common $d/{}.debug",
                              id.substr(0, 2), id.substr(2)));
        CPPUNIT_ASSERT_EQUAL(std::string(), chain("kept/a", {shop_ / "a"}));
        CPPUNIT_ASSERT_EQUAL(std::string(whole_chain), chain("kept/a", {shop_ / "a", {shop_.path()}}));
    }

    void wrong_dwz_file_is_not_used() {
        build("gcc", "cp a b; dwz -m common -r a b");
        std::string bytes = shop_.read("common");
        bytes[bytes.find(shop_.open("common")->build_id())] ^= 1;
        shop_.write("common", bytes);
        CPPUNIT_ASSERT_EQUAL(std::string(), chain());
        shop_.run("rm common; mkfifo common");
        CPPUNIT_ASSERT_EQUAL(std::string(), chain());
        CPPUNIT_ASSERT_EQUAL(std::string("a.h:3"), line());
    }

    void wrong_dwo_file_leaves_only_lines() {
        for (const std::string compiler : {"gcc -gdwarf-4 -gsplit-dwarf", "gcc -gdwarf-5 -gsplit-dwarf"}) {
            build(compiler);
            for (const std::string& change : {compiler + " -g -O2 -Dmiddle=other -c a.cpp",
                                              std::string("rm a.dwo"), std::string("mkfifo a.dwo")}) {
                shop_.run(change);
                CPPUNIT_ASSERT_EQUAL_MESSAGE(change, std::string(), chain());
                CPPUNIT_ASSERT_EQUAL_MESSAGE(change, std::string("a.h:3"), line());
            }
            shop_.run("rm a.dwo");
        }
    }

    void cycles_among_entries_end() {
        // Every reference to an origin is made to refer to the first of the inlined calls.
        build("gcc", R"(gcc -g -O2 -dA -S a.cpp
            call=$(sed -n 's/.*(DIE (\(0x[0-9a-f]*\)) DW_TAG_inlined_subroutine.*/\1/p' a.s | head -1)
            sed -i "s/0x[0-9a-f]*\(.*DW_AT_abstract_origin\)/$call\1/" a.s; gcc a.s -o a)");
        CPPUNIT_ASSERT_EQUAL(std::string(), chain());
        CPPUNIT_ASSERT_EQUAL(std::string("a.h:3"), line());
    }

    void checksum_is_the_sources_md5() {
        for (const bool is_recorded : {true, false}) {
            build(is_recorded ? "clang -gdwarf-5" : "clang -gdwarf-4");
            ImageSymbols symbols(shop_.open("a"), {shop_ / "a"});
            const std::string file = symbols.inlines_at(shop_.address("a", "in_inner")).at(1).call_site.file;
            CPPUNIT_ASSERT_EQUAL(is_recorded ? shop_.run("md5sum a.cpp").substr(0, 32) : "",
                                 to_hex(symbols.source_checksum(file).value_or("")));
        }
    }

    void mini_debug_info_adds_names_and_keeps_public_ones() {
        shop_.write("a.c", R"(static int inside(void) { return 1; } static int hidden(void) { return 2; }
            int outside(void) __attribute__((alias("inside")));)");
        shop_.run("gcc -shared a.c -o whole; gcc -shared -Wl,--build-id=md5 a.c -o other");
        const auto name_with = [&](const std::string& packed, const std::string& symbol) {
            shop_.run(packed + " >mini.xz; objcopy -S --add-section .gnu_debugdata=mini.xz whole a");
            ImageSymbols symbols(shop_.open("a"), {shop_ / "a"});
            return symbols.function_at(shop_.address("whole", symbol))->name;
        };
        const std::string pack = "objcopy --only-keep-debug -N outside whole mini; xz <mini";
        CPPUNIT_ASSERT_EQUAL(std::string("hidden"), name_with(pack, "hidden"));
        CPPUNIT_ASSERT_EQUAL(std::string("outside"), name_with(pack, "inside"));
        CPPUNIT_ASSERT(name_with(pack + " | head -c -9", "hidden").starts_with("sub_"));
        CPPUNIT_ASSERT(name_with("xz <other", "hidden").starts_with("sub_"));
    }

    test::Workshop shop_;
};
REGISTER_SUITE(InlineChainTest);

}  // namespace op
