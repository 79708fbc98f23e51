#include "libop/base/text.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::string_view program_with_a_secret = R"(
    void before(void) {}
    __asm__(".text\n.globl sizeless\n.type sizeless,@function\nsizeless: nop; nop; ret");
    static void secret(void) {}
    __asm__(".text\n.globl framed\nframed: .cfi_startproc; nop; nop; ret; .cfi_endproc; int3");
    void after(void) { __asm__("nop\n.globl label\nlabel: nop"); }
    int main(void) { secret(); }
)";

constexpr std::string_view program_with_an_ifunc = R"(
    static int fast(void) { return 0; }
    static int (*choose(void))(void) { return fast; }
    int chosen(void) __attribute__((ifunc("choose")));
    int first(void), second(void), pointed_at(void);
    int main(void) {
        int (*volatile pointer)(void) = pointed_at;
        return first() + second() + chosen() + pointed_at() + pointer();
    }
)";

std::string unnamed(ElfAddress address) {
    return fmt::format("sub_{:x}", address.value);
}

}  // namespace

class FunctionNamesTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(FunctionNamesTest);
    CPPUNIT_TEST(aliases_resolve_to_the_public_name);
    CPPUNIT_TEST(sizeless_symbols_end_where_the_next_function_starts);
    CPPUNIT_TEST(stripped_function_is_not_given_its_neighbours_name);
    CPPUNIT_TEST(stripped_function_without_unwind_data_is_unknown);
    CPPUNIT_TEST(names_come_from_the_debug_file_or_from_its_kept_table);
    CPPUNIT_TEST(stubs_are_named_in_every_linkers_layout);
    CPPUNIT_TEST(stubs_are_named_with_landing_pads_and_in_static_programs);
    CPPUNIT_TEST(vdso_body_takes_the_name_of_its_only_entry_point);
    CPPUNIT_TEST_SUITE_END();

    void load(const std::string& file, std::vector<Symbol> kept = {}) {
        symbols_ =
            std::make_unique<ImageSymbols>(shop_.open(file), DebugSearch{shop_ / file}, std::move(kept));
    }

    std::string name_at(ElfAddress address) {
        const Symbol* symbol = symbols_->function_at(address);
        return symbol != nullptr ? symbol->name : "none";
    }

    /// Addresses are taken from the unstripped file, `whole`.
    ElfAddress at(const std::string& symbol) { return shop_.address("whole", symbol); }

    void expect(const std::string& name, ElfAddress address) { CPPUNIT_ASSERT_EQUAL(name, name_at(address)); }

    void aliases_resolve_to_the_public_name() {
        shop_.write("a.c", R"(
            #define ALIAS(name, of, ...) void name(void) __attribute__((alias(#of), __VA_ARGS__));
            void __libc_take(void) {}
            ALIAS(take, __libc_take)
            ALIAS(take64, __libc_take)
            static void __GI___put(void) {}
            ALIAS(_IO_put, __GI___put)
            ALIAS(put, __GI___put, weak)
            void strong(void) {}
            ALIAS(weak, strong, weak)
            static ALIAS(own, strong, used)
            void release(void) {}
            __asm__(".symver release, drop@OLD");
            void __tick(void) {}
            __asm__(".symver __tick, tick@@NEW");
        )");
        shop_.write("versions", "OLD {}; NEW {} OLD;");
        shop_.run("gcc -shared -fPIC -Wl,--version-script=versions a.c -o whole; strip whole -o stripped");
        for (const char* file : {"whole", "stripped"}) {
            load(file);
            expect("take", at("__libc_take"));
            expect("put", at("__GI___put"));
            expect("strong", at("weak"));
            expect("release", at("release"));
            expect("tick", at("__tick"));
        }
    }

    void build_secret(const std::string& flags) {
        shop_.write("a.c", program_with_a_secret);
        shop_.run(fmt::format("gcc -fno-toplevel-reorder -rdynamic {} a.c -o whole; strip whole -o stripped",
                              flags));
    }

    void sizeless_symbols_end_where_the_next_function_starts() {
        build_secret("");
        load("whole");
        expect("sizeless", at("sizeless") + 2);
        expect("secret", at("sizeless") + 3);
        expect("framed", at("framed") + 2);
        expect("none", at("framed") + 3);
        expect("after", at("label"));
    }

    void stripped_function_is_not_given_its_neighbours_name() {
        for (const char* flags : {"", "-m32", "-no-pie -fuse-ld=lld"}) {
            build_secret(flags);
            load("stripped");
            expect("before", at("before"));
            expect("sizeless", at("sizeless"));
            expect(unnamed(at("secret")), at("secret"));
            expect(unnamed(at("secret")), {at("framed").value - 1});
            expect("framed", at("framed") + 2);
        }
    }

    void stripped_function_without_unwind_data_is_unknown() {
        build_secret("-fno-asynchronous-unwind-tables");
        load("stripped");
        expect("none", at("secret"));
        expect("after", at("after"));
    }

    void names_come_from_the_debug_file_or_from_its_kept_table() {
        build_secret("-g");
        shop_.run("objcopy --only-keep-debug whole a.debug; objcopy --add-gnu-debuglink=a.debug stripped");
        load("stripped");
        expect("secret", at("secret"));

        const std::vector<Symbol> kept = read_function_symbols(*shop_.open("a.debug"));
        shop_.run("rm a.debug");
        load("stripped", kept);
        expect("secret", at("secret"));
        expect("sizeless", at("sizeless") + 2);
    }

    /// Follows main's direct calls, so the linker itself says which stub is whose.
    void expect_calls(const std::string& command, const std::string& expected) {
        shop_.run(command + " -o whole");
        load("whole");
        const std::string targets = shop_.run(
            "objdump --disassemble=main --no-show-raw-insn whole |"
            "awk '$2 == \"call\" && $3 !~ /^\\*/ && $4 !~ /pc_thunk/ { print $3 }'");
        std::vector<std::string> names;
        for (const std::string_view target : split(trim(targets), '\n')) {
            const ElfAddress address{parse_number(target, 16).value_or(0)};
            names.push_back(name_at(address));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(command, names.back(), name_at(address + 7));
        }
        CPPUNIT_ASSERT_EQUAL_MESSAGE(command, expected, join(names, " "));
    }

    void build_callees() {
        shop_.write("a.c", program_with_an_ifunc);
        shop_.write("l.c",
                    "int first() { return 1; } int second() { return 2; } int pointed_at() { return 3; }");
        shop_.run("gcc -shared -fPIC l.c -o l-m64.so; gcc -m32 -shared -fPIC l.c -o l-m32.so");
    }

    void stubs_are_named_in_every_linkers_layout() {
        build_callees();
        for (const std::string& linker : test::Workshop::linkers()) {
            for (const char* width : {"-m64", "-m32"}) {
                for (const char* flags : {"-fpie -pie", "-fno-pie -no-pie", "-Wl,-z,now"}) {
                    expect_calls(fmt::format("gcc {0} -fuse-ld={1} {2} a.c ./l{0}.so", width, linker, flags),
                                 "first@plt second@plt chosen@plt pointed_at@plt");
                }
            }
        }
    }

    void stubs_are_named_with_landing_pads_and_in_static_programs() {
        build_callees();
        expect_calls("gcc -static a.c l.c", "first second chosen@plt pointed_at");
        expect("chosen.resolver", at("choose"));
        for (const char* width : {"-m64", "-m32"}) {
            for (const char* flags : {"-Wl,-z,ibtplt", "-fuse-ld=lld -Wl,-z,force-ibt"}) {
                expect_calls(fmt::format("gcc {0} -fcf-protection {1} a.c ./l{0}.so", width, flags),
                             "first@plt second@plt chosen@plt pointed_at@plt");
                CPPUNIT_ASSERT(symbols_->image().find_section(".plt.sec") != nullptr);
                const auto halves = std::ranges::count(symbols_->functions(), "second@plt", &Symbol::name);
                CPPUNIT_ASSERT_EQUAL(std::ptrdiff_t{2}, halves);
            }
        }
    }

    void vdso_body_takes_the_name_of_its_only_entry_point() {
        shop_.write("a.c", R"(
            __attribute__((noipa)) static int own(int x) { return x + 1; }
            __attribute__((noipa)) static int shared(int x) { return x + 2; }
            int __vdso_clock_gettime(int x) { return own(x); }
            int clock_gettime(int x) __attribute__((weak, alias("__vdso_clock_gettime")));
            int __vdso_one(int x) { return shared(x); }
            int __vdso_two(int x) { return shared(x); }
        )");
        const auto build = [&](const char* name) {
            shop_.run(fmt::format(
                "gcc -O2 -fno-ipa-icf -shared -fPIC -Wl,-soname,{} a.c -o whole; strip whole -o stripped",
                name));
            load("stripped");
        };
        build("linux-vdso.so.1");
        expect("clock_gettime", at("__vdso_clock_gettime"));
        expect("clock_gettime", at("own"));
        expect("one", at("__vdso_one"));
        expect(unnamed(at("shared")), at("shared"));
        build("libother.so");
        expect(unnamed(at("own")), at("own"));
    }

    test::Workshop shop_;
    std::unique_ptr<ImageSymbols> symbols_;
};
REGISTER_SUITE(FunctionNamesTest);

}  // namespace op
