#include "libop/base/text.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::string_view twin_macros = R"(
    #define NOINLINE __attribute__((noinline))
    #define BODY(k) { long s = 0; for (long i = 0; i < n; i++) s = s * k + p[i]; return s; }
    #define STEP(x) if (s == x) { sink = s; puts(#x); }
    #define LONG_BODY { long s = 0; while (n--) { s += p[n]; STEP(1) STEP(20) STEP(300) STEP(4000) STEP(50000) \
                        STEP(600000) STEP(7000000) STEP(80000000) } return s; }
    int puts(const char*);
    volatile long sink;
    long v[9];
)";

}  // namespace

class SharedCodeTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SharedCodeTest);
    CPPUNIT_TEST(linkers_fold_whatever_the_names_and_bindings);
    CPPUNIT_TEST(declared_aliases_are_one_function);
    CPPUNIT_TEST(symbol_versions_are_one_function_with_every_linker);
    CPPUNIT_TEST(dwarf_tells_an_alias_from_a_folded_static_function);
    CPPUNIT_TEST(dwarf_tells_a_folded_jump_from_a_wrapper);
    CPPUNIT_TEST(a_clone_has_the_name_of_its_lost_twin);
    CPPUNIT_TEST(a_cold_part_is_shared_like_its_function);
    CPPUNIT_TEST(the_c_library_has_only_aliases_among_its_exports);
    CPPUNIT_TEST(the_dynamic_linker_has_one_mmap);
    CPPUNIT_TEST_SUITE_END();

    void build(const std::string& source, const std::string& flags) {
        shop_.write("a.c", fmt::format("{}{}", twin_macros, source));
        shop_.run(fmt::format("gcc -O2 {} a.c -o a", flags));
    }

    /// All the names, sorted, that `file` has for the code of `symbol` in "a".
    std::string names_at(const std::string& symbol, const std::string& file = "a") {
        ImageSymbols symbols(shop_.open(file), {shop_ / file});
        const Symbol& function = *symbols.function_at(shop_.address("a", symbol));
        std::vector<std::string> names = symbols.aliases_of(function);
        names.push_back(function.name);
        std::ranges::sort(names);
        return join(names, " ");
    }

    void expect(const std::string& names, const std::string& symbol) {
        CPPUNIT_ASSERT_EQUAL(names, names_at(symbol));
    }

    void linkers_fold_whatever_the_names_and_bindings() {
        for (const std::string linker : {"gold", "lld", "mold"}) {
            build(R"(long hash(long* p, long n) BODY(3)
                     long hash64(long* p, long n) BODY(3)
                     __attribute__((weak)) long rehash(long* p, long n) BODY(3)
                     long _mix(long* p, long n) BODY(3))",
                  "-shared -fPIC -fvisibility=protected -fno-ipa-icf -ffunction-sections -Wl,--icf=all "
                  "-fuse-ld=" +
                      linker);
            shop_.run("strip -R .comment a -o stripped");
            for (const char* file : {"a", "stripped"}) {
                CPPUNIT_ASSERT_EQUAL_MESSAGE(linker, std::string("_mix hash hash64 rehash"),
                                             names_at("hash", file));
            }
        }
    }

    void declared_aliases_are_one_function() {
        build(R"(long total(long* p, long n) BODY(3)
                 long old_total(long*, long) __attribute__((alias("total")));
                 static long fallback(long* p, long n) BODY(5)
                 long hook(long*, long) __attribute__((weak, alias("fallback")));
                 static long __my_put(long* p, long n) BODY(7)
                 long put(long*, long) __attribute__((alias("__my_put")));)",
              "-shared -fPIC");
        expect("total", "old_total");
        expect("hook", "hook");
        expect("put", "put");
    }

    void symbol_versions_are_one_function_with_every_linker() {
        shop_.write("versions", "V1 { global: get; local: *; }; V2 { global: get; } V1;");
        for (const std::string& linker : test::Workshop::linkers()) {
            build(R"(long get_v1(long* p, long n) BODY(3)
                     long get_v2(long* p, long n) BODY(5)
                     __asm__(".symver get_v1, get@V1; .symver get_v2, get@@V2");)",
                  "-shared -fPIC -Wl,--version-script=versions -fuse-ld=" + linker);
            for (const char* symbol : {"get_v1", "get_v2"}) {
                CPPUNIT_ASSERT_EQUAL_MESSAGE(linker, std::string("get"), names_at(symbol));
            }
        }
    }

    void dwarf_tells_an_alias_from_a_folded_static_function() {
        const std::string source = R"(
            static NOINLINE long body(long* p, long n) BODY(3)
            long front(long*, long) __attribute__((alias("body")));
            NOINLINE long shown(long* p, long n) BODY(5)
            static NOINLINE long twin(long* p, long n) BODY(5)
            int main(int n, char** a) { return front(v, n) + shown(v, n) + twin(v + n, n) + twin((long*)a, n); })";
        for (const char* flags : {"-g", "-g1", "-g -gsplit-dwarf"}) {
            build(source, flags);
            expect("front", "front");
            expect("shown twin", "shown");
        }
        build(source, "");
        expect("shown twin", "shown");
    }

    void dwarf_tells_a_folded_jump_from_a_wrapper() {
        build(R"(long first(long* p, long n) LONG_BODY
                 long second(long* p, long n) LONG_BODY
                 long wrapper(long* p, long n) { return first(p, n); })",
              "-g -shared -fPIC -fno-semantic-interposition");
        expect("first second", "first");
    }

    void a_clone_has_the_name_of_its_lost_twin() {
        const std::string source = R"(
            static NOINLINE long kept(long* p, long n, int k) BODY(k)
            static NOINLINE long lost(long* p, long n, int k) BODY(k)
            static NOINLINE long alone(long* p, long n, char k) BODY(k * 2)
            int main(int n, char** a) { return kept(v, n, 17) + lost((long*)a, n, 17) + alone((long*)a, n, 9); })";
        build(source, "-g");
        expect("kept.constprop.0 lost", "kept.constprop.0");
        expect("alone.constprop.0", "alone.constprop.0");
        build(source, "-g -fno-ipa-icf");
        expect("kept.constprop.0", "kept.constprop.0");
    }

    void a_cold_part_is_shared_like_its_function() {
        build(R"(__attribute__((cold, noipa)) void complain(void) {}
                 static NOINLINE void one(long n) { if (n == 7) { complain(); sink = 3; } sink = n; }
                 static NOINLINE void two(long n) { if (n == 7) { complain(); sink = 3; } sink = n; }
                 int main(int n, char** a) { one(n); two(n + 1); })",
              "");
        expect("one.cold two.cold", "one.cold");
    }

    void the_c_library_has_only_aliases_among_its_exports() {
        const std::string path(trim(shop_.run("realpath $(gcc -print-file-name=libc.so.6)")));
        const std::unique_ptr<ElfFile> library = ElfFile::open(path);
        const std::unique_ptr<ElfFile> debug_file = find_debug_file(*library, {path});
        CPPUNIT_ASSERT(debug_file != nullptr);
        const SymbolTable whole(read_function_symbols(*debug_file));
        const std::vector<Symbol> exports = read_function_symbols(*library);
        CPPUNIT_ASSERT(exports.size() > 1000);
        for (const Symbol& function : exports) {
            CPPUNIT_ASSERT_EQUAL_MESSAGE(function.name, std::string(), join(function.aliases, " "));
            CPPUNIT_ASSERT_EQUAL_MESSAGE(function.name, std::string(),
                                         join(whole.find(function.start)->aliases, " "));
        }
    }

    void the_dynamic_linker_has_one_mmap() {
        const std::string path(trim(shop_.run("realpath /lib64/ld-linux-x86-64.so.2")));
        ImageSymbols symbols(ElfFile::open(path), {path});
        const auto function = std::ranges::find_if(
            symbols.functions(), [](const Symbol& symbol) { return symbol.name.starts_with("mmap"); });
        CPPUNIT_ASSERT(function != symbols.functions().end());
        CPPUNIT_ASSERT_EQUAL(std::string(), join(symbols.aliases_of(*function), " "));
    }

    test::Workshop shop_;
};
REGISTER_SUITE(SharedCodeTest);

}  // namespace op
