#include "libop/base/text.h"
#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"

#include <fmt/format.h>

namespace op {
namespace {

// Inlined code in several ranges and sections, so that each form of address and range list is used.
constexpr std::string_view unit_source = R"(
    #define INLINE inline __attribute__((always_inline))
    extern volatile int sink;
    __attribute__((cold)) void complain(int);
    struct Counter { int step; INLINE void add(int x) { if (x == 77) complain(x); sink = x * step; } };
    static INLINE void loop(Counter counter, int n) { for (int i = 0; i < n; ++i) counter.add(sink + i); }
    void FIRST(int n) { loop({3}, n); sink = 1; loop({sink}, n + 2); }
    void SECOND(int n) { sink = 2; loop({n}, sink); }
)";
constexpr std::string_view main_source = "volatile int sink; void complain(int) {} int main() {}";

}  // namespace

class SplitDwarfTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SplitDwarfTest);
    CPPUNIT_TEST(gcc_dwarf_4);
    CPPUNIT_TEST(gcc_dwarf_5);
    CPPUNIT_TEST(clang_dwarf_4);
    CPPUNIT_TEST(clang_dwarf_5);
    CPPUNIT_TEST_SUITE_END();

    /// A line for each byte of inlined code.
    std::string chains(const std::string& file, const DebugSearch& search) {
        ImageSymbols symbols(shop_.open(file), search);
        std::string text;
        for (const Symbol& function : symbols.functions()) {
            for (std::uint64_t offset = 0; offset < function.size; ++offset) {
                for (const InlinedCall& call : symbols.inlines_at(function.start + offset)) {
                    text += fmt::format("{}+{} {} {}:{}\n", function.name, offset, call.name,
                                        base_name(call.call_site.file), call.call_site.line);
                }
            }
        }
        return text + join(symbols.missing_inline_files(), "\n");
    }

    /// Wherever its split units are, a program must have the chains that it has when built without any.
    void check(const std::string& compiler, const std::string& packer) {
        shop_.write("unit.cpp", unit_source);
        shop_.write("main.cpp", main_source);
        const auto build = [&](std::string_view flags, std::string_view program) {
            shop_.run(
                fmt::format("cc='{} -O2 {}'; $cc -c main.cpp -o objects/m.o;"
                            "$cc -DFIRST=a -DSECOND=b -c unit.cpp -o objects/1.o;"
                            "$cc -DFIRST=c -DSECOND=d -ffunction-sections -c unit.cpp -o objects/2.o; $cc "
                            "objects/*.o -o {}",
                            compiler, flags, program));
        };
        shop_.run("mkdir objects bin kept");
        build("", "whole");
        build("-gsplit-dwarf", "kept/copy");
        const std::string expected = chains("whole", {shop_ / "whole"});
        test::assert_contains(expected, "_ZN7Counter3addEi unit.cpp:6");
        const DebugSearch search{shop_ / "bin/program"};

        CPPUNIT_ASSERT_EQUAL(expected, chains("kept/copy", search));
        shop_.run("mv objects/*.dwo bin");
        CPPUNIT_ASSERT_EQUAL(expected, chains("kept/copy", search));
        if (!packer.empty()) {
            shop_.run(packer + " bin/*.dwo -o bin/program.dwp; rm bin/*.dwo");
            CPPUNIT_ASSERT_EQUAL(expected, chains("kept/copy", search));
        }
        shop_.run("mkdir root; cp --parents -r $PWD/bin root; rm -r bin");
        CPPUNIT_ASSERT_EQUAL(expected, chains("kept/copy", {search.image_path, {shop_ / "root"}}));
        CPPUNIT_ASSERT(chains("kept/copy", search).starts_with("objects/1.dwo was not found"));
    }

    void gcc_dwarf_4() { check("gcc -gdwarf-4 -fdebug-types-section", "dwp"); }
    // Debian 12 has no tool that can pack these.
    void gcc_dwarf_5() { check("gcc -gdwarf-5 -fdebug-types-section", ""); }
    void clang_dwarf_4() { check("clang -gdwarf-4 -m32", "llvm-dwp"); }
    void clang_dwarf_5() { check("clang -gdwarf-5", "llvm-dwp"); }

    test::Workshop shop_;
};
REGISTER_SUITE(SplitDwarfTest);

}  // namespace op
