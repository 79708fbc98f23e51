#include "libop/symbols/demangle.h"

#include "libop/symbols/short_types.h"
#include "tests/unit/property.h"

#include <fmt/format.h>

namespace op {
namespace {

void expect(const std::string& expected, const std::string& name, Demangle style = Demangle::normal) {
    CPPUNIT_ASSERT_EQUAL(expected, demangle(name, style));
}

void expect_unchanged(const std::string& name) {
    expect(name, name);
    expect(name, name, Demangle::smart);
}

/// A<A<...A<int, int>...>>, where each level has the one below twice, the second time by reference.
std::string doubling_type(std::size_t depth) {
    constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    std::string type = "1AI";
    for (std::size_t level = 1; level < depth; ++level) {
        type += "S_I";
    }
    type += "iiE";
    for (std::size_t level = 0; level + 1 < depth; ++level) {
        type += fmt::format("S{}{}_E", digits[level / digits.size()], digits[level % digits.size()]);
    }
    return type;
}

}  // namespace

class DemangleTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DemangleTest);
    CPPUNIT_TEST(cpp_names_keep_parameters_and_suffixes);
    CPPUNIT_TEST(smart_drops_only_the_usual_policies_of_tables);
    CPPUNIT_TEST(smart_reads_gccs_own_spelling);
    CPPUNIT_TEST(rust_names_of_both_schemes);
    CPPUNIT_TEST(c_names_are_never_altered);
    CPPUNIT_TEST(smart_shortens_only_defaults);
    CPPUNIT_TEST(long_names_are_still_demangled);
    CPPUNIT_TEST(hostile_names_come_back_as_they_are);
    CPPUNIT_TEST(shortening_any_text_keeps_its_other_characters);
    CPPUNIT_TEST_SUITE_END();

    void cpp_names_keep_parameters_and_suffixes() {
        expect("a::f(int) const", "_ZNK1a1fEi");
        expect("_ZNK1a1fEi", "_ZNK1a1fEi", Demangle::none);
        expect("f(int)@plt", "_Z1fi@plt");
        expect("f(int) [clone .isra.0] [clone .cold]", "_Z1fi.isra.0.cold");
    }

    void smart_drops_only_the_usual_policies_of_tables() {
        CPPUNIT_ASSERT_EQUAL(
            std::string("std::_Hashtable<int, int, Mine>::find"),
            shorten_standard_types("std::_Hashtable<int, int, std::allocator<int>, std::__detail::_Identity, "
                                   "std::equal_to<int>, Mine, "
                                   "std::__detail::_Mod_range_hashing, std::__detail::_Default_ranged_hash, "
                                   "std::__detail::_Prime_rehash_policy, "
                                   "std::__detail::_Hashtable_traits<false, true, true> >::find"));
        CPPUNIT_ASSERT_EQUAL(
            std::string("std::_Rb_tree<int, int, std::greater<int>>"),
            shorten_standard_types(
                "std::_Rb_tree<int, int, std::_Identity<int>, std::greater<int>, std::allocator<int> >"));
    }

    void smart_reads_gccs_own_spelling() {
        CPPUNIT_ASSERT_EQUAL(std::string("f<std::vector<unsigned long>::const_iterator>"),
                             shorten_standard_types("f<__gnu_cxx::__normal_iterator<const long unsigned "
                                                    "int*, std::vector<long unsigned int> > >"));
        CPPUNIT_ASSERT_EQUAL(std::string("long integral<long>()"),
                             shorten_standard_types("long integral<long int>()"));
    }

    void rust_names_of_both_schemes() {
        expect("core::fmt::write", "_ZN4core3fmt5write17h0123456789abcdefE");
        expect("<a::B>::c.llvm.12", "_ZN12$LT$a..B$GT$1c17h0123456789abcdefE.llvm.12");
        expect("demo::work", "_RNvCs1234_4demo4work");
        expect("demo::work.cold@plt", "_RNvCs1234_4demo4work.cold@plt");
    }

    void c_names_are_never_altered() {
        for (const char* name : {"", "i", "f", "Ss", "main", "f.cold", "puts@plt", "_Z", "_Zebra", "_RC4_key",
                                 "_RInit", "_GLOBAL__I_a", "a__b", "_ZGVbN2v_sin", "LazyCompile:*f <a,b>"}) {
            expect_unchanged(name);
        }
    }

    void smart_shortens_only_defaults() {
        expect("f(std::string const&)", "_Z1fRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
               Demangle::smart);
        expect("f(std::map<int, long>)", "_Z1fSt3mapIilSt4lessIiESaISt4pairIKilEEE", Demangle::smart);
        expect("f(std::set<int, std::greater<int>>)", "_Z1fSt3setIiSt7greaterIiESaIiEE", Demangle::smart);
        expect("f(std::vector<int>::const_iterator)",
               "_Z1fN9__gnu_cxx17__normal_iteratorIPKiSt6vectorIiSaIiEEEE", Demangle::smart);
        for (const char* name : {"std::pair<int, std::allocator<int>>",
                                 "my::vector<int, std::allocator<int>>", "std::map<int, std::less<int>>",
                                 "bool operator< <A>(A, B<(1)>(2)>)", "A<B>::operator<<(int)"}) {
            CPPUNIT_ASSERT_EQUAL(std::string(name), shorten_standard_types(name));
        }
    }

    void long_names_are_still_demangled() {
        const std::string name(3000, 'n');
        expect(name + "(int)", "_Z3000" + name + "i");
    }

    void hostile_names_come_back_as_they_are() {
        expect("f(A<A<int, int>, A<int, int> >)", "_Z1f" + doubling_type(2));
        expect_unchanged("_Z1f" + doubling_type(60));
        expect_unchanged("_Z1fDp" + doubling_type(60));
        expect_unchanged("_Z1f" + std::string(60'000, 'P') + "i");
        expect_unchanged("_Z1f" + std::string(5'000'000, 'P') + "i");
        expect_unchanged("_RNvMINvC1a1bFGzzzzzzzzzz_EuEu1c");
    }

    void shortening_any_text_keeps_its_other_characters() {
        test::assert_property([] {
            const auto piece =
                rc::gen::element<std::string>("<", ">", "(", ")", ",", " ", "std::vector", "operator", "x");
            std::string text;
            for (const std::string& next : *rc::gen::container<std::vector<std::string>>(piece)) {
                text += next;
            }
            std::string shortened = shorten_standard_types(text);
            std::erase(text, ' ');
            std::erase(shortened, ' ');
            RC_ASSERT(shortened == text);
        });
    }
};
REGISTER_SUITE(DemangleTest);

}  // namespace op
