#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"

#include <fmt/format.h>

#include <filesystem>

namespace op {
namespace {

// The labels mark instructions on lines 2 of mark.h and 5 of a.c.
constexpr std::string_view marked_header = R"(static inline __attribute__((always_inline)) void mark(void) {
    __asm__ volatile(".globl in_header\nin_header: nop");
})";
constexpr std::string_view marked_source = R"(#include "../include/mark.h"
void work(void)
{
    mark();
    __asm__ volatile(".globl in_source\nin_source: nop");
}
int main(void) { return 0; })";

}  // namespace

class SourceLinesTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SourceLinesTest);
    CPPUNIT_TEST(lines_are_found_in_every_form_of_debug_data);
    CPPUNIT_TEST(lines_come_from_a_separate_debug_file);
    CPPUNIT_TEST(relative_compile_directory_is_not_doubled);
    CPPUNIT_TEST(entry_line_is_the_opening_not_the_first_instruction);
    CPPUNIT_TEST(entry_line_is_not_one_that_trails_the_function_before);
    CPPUNIT_TEST(discarded_function_lends_no_lines);
    CPPUNIT_TEST(gap_between_sequences_has_no_line);
    CPPUNIT_TEST_SUITE_END();

    void load(const std::string& file) {
        symbols_ = std::make_unique<ImageSymbols>(shop_.open(file), DebugSearch{shop_ / file});
    }

    void build(const std::string& compiler) {
        shop_.write("include/mark.h", marked_header);
        shop_.write("src/a.c", marked_source);
        shop_.run(compiler + " src/a.c -o whole");
        load("whole");
    }

    [[nodiscard]] std::string place(const std::string& file, unsigned line) const {
        return fmt::format("{}/{}:{}", std::filesystem::canonical(shop_.path()).string(), file, line);
    }

    static std::string text(const std::optional<SourceLine>& line) {
        return line ? fmt::format("{}:{}", line->file, line->line) : "none";
    }

    std::string line_at(const std::string& symbol) {
        return text(symbols_->line_at(shop_.address("whole", symbol)));
    }

    std::string entry_line(const std::string& symbol) {
        return text(symbols_->entry_line({.start = shop_.address("whole", symbol)}));
    }

    void lines_are_found_in_every_form_of_debug_data() {
        for (const char* compiler :
             {"gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf-5 -O2", "gcc -g -m32", "gcc -g -gz=zlib",
              "gcc -g -gz=zlib-gnu", "gcc -g -O2 -flto -rdynamic", "gcc -g -gsplit-dwarf", "clang -gdwarf-4",
              "clang -gdwarf-5 -gdwarf64", "clang -gdwarf-5 -O2 -ffunction-sections -fuse-ld=lld"}) {
            build(compiler);
            CPPUNIT_ASSERT_MESSAGE(compiler, symbols_->has_line_data());
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, place("include/mark.h", 2), line_at("in_header"));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, place("src/a.c", 5), line_at("in_source"));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, std::string("none"), line_at("_start"));
        }
    }

    void lines_come_from_a_separate_debug_file() {
        build("gcc -g");
        shop_.run(
            "objcopy --only-keep-debug --compress-debug-sections whole a.debug;"
            "objcopy --strip-all --add-gnu-debuglink=a.debug whole stripped");
        load("stripped");
        CPPUNIT_ASSERT_EQUAL(place("src/a.c", 5), line_at("in_source"));
        shop_.run("rm a.debug");
        load("stripped");
        CPPUNIT_ASSERT(!symbols_->has_line_data());
        CPPUNIT_ASSERT_EQUAL(std::string("none"), line_at("in_source"));
    }

    void relative_compile_directory_is_not_doubled() {
        for (const char* version : {"4", "5"}) {
            shop_.write("a.c", "int main(void) { return 0; }");
            shop_.run(fmt::format("gcc -gdwarf-{} -fdebug-prefix-map=\"$PWD\"=./lib a.c -o whole", version));
            load("whole");
            CPPUNIT_ASSERT_EQUAL(std::string("lib/a.c:1"), line_at("main"));
        }
    }

    void entry_line_is_the_opening_not_the_first_instruction() {
        // The line of the brace, or for a compiler that does not record it, that of the name.
        for (const auto& [compiler, line] :
             {std::pair("gcc -g -O2 -fcf-protection=none", 3U), std::pair("clang-19 -g -O2", 2U)}) {
            build(compiler);
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, place("include/mark.h", 2), line_at("work"));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(compiler, place("src/a.c", line), entry_line("work"));
        }
    }

    void entry_line_is_not_one_that_trails_the_function_before() {
        shop_.write("a.s", R"(.file 1 "a.c"
            .loc 1 10 view -0
            first: ud2
            .loc 1 11 view .Ltrailing
            .loc 1 20 view -0
            .loc 1 21 view .Lbody
            second: ret
        )");
        shop_.run("gcc -g -shared -nostdlib a.s -o whole");
        load("whole");
        CPPUNIT_ASSERT_EQUAL(place("a.c", 20), entry_line("second"));
    }

    void discarded_function_lends_no_lines() {
        // Left at address 0, `unused` is long enough to lie over all the code that remains.
        std::string program =
            "int main(void) { __asm__(\".fill 64,1,0x90\"); }\nvolatile int x; void unused(void) {\n";
        for (int line = 0; line < 2000; ++line) {
            program += "x += 3;\n";
        }
        shop_.write("a.c", program + "}");
        shop_.run("gcc -g -ffunction-sections -c a.c");
        for (const std::string& linker : test::Workshop::linkers()) {
            shop_.run(fmt::format("gcc -pie -fuse-ld={} -Wl,--gc-sections a.o -o whole", linker));
            load("whole");
            const ElfAddress main = shop_.address("whole", "main");
            for (std::uint64_t offset = 0; offset < 64; ++offset) {
                CPPUNIT_ASSERT_EQUAL_MESSAGE(linker, place("a.c", 1), text(symbols_->line_at(main + offset)));
            }
            CPPUNIT_ASSERT_EQUAL_MESSAGE(linker, std::string("none"), line_at("_start"));
        }
    }

    void gap_between_sequences_has_no_line() {
        shop_.write("a.c", R"(void first(void) {}
            __asm__(".section .text.gap,\"ax\"\ngap: nop; nop");
            int main(void) { return 0; })");
        shop_.run("gcc -g -ffunction-sections -fno-toplevel-reorder a.c -o whole");
        load("whole");
        const ElfAddress gap = shop_.address("whole", "gap");
        CPPUNIT_ASSERT_EQUAL(place("a.c", 1), text(symbols_->line_at({gap.value - 1})));
        CPPUNIT_ASSERT_EQUAL(std::string("none"), text(symbols_->line_at(gap)));
        CPPUNIT_ASSERT_EQUAL(place("a.c", 3), text(symbols_->line_at(gap + 2)));
    }

    test::Workshop shop_;
    std::unique_ptr<ImageSymbols> symbols_;
};
REGISTER_SUITE(SourceLinesTest);

}  // namespace op
