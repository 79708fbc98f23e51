#include "libop/base/content_hash.h"

#include "tests/unit/support.h"

namespace op {
namespace {

// The first example in FIPS 180.
constexpr std::string_view hash_of_abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

class ContentHashTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ContentHashTest);
    CPPUNIT_TEST(is_sha256_whole_or_in_pieces);
    CPPUNIT_TEST(only_a_hash_passes_for_one);
    CPPUNIT_TEST_SUITE_END();

    void is_sha256_whole_or_in_pieces() {
        CPPUNIT_ASSERT_EQUAL(std::string(hash_of_abc), content_hash("abc"));
        ContentHasher hasher;
        hasher.add("a");
        hasher.add({});
        hasher.add("bc");
        CPPUNIT_ASSERT_EQUAL(std::string(hash_of_abc), hasher.finish());
    }

    void only_a_hash_passes_for_one() {
        CPPUNIT_ASSERT(is_content_hash(hash_of_abc));
        CPPUNIT_ASSERT(!is_content_hash(hash_of_abc.substr(1)));
        CPPUNIT_ASSERT(!is_content_hash(std::string(64, 'A')));
        CPPUNIT_ASSERT(!is_content_hash("../" + std::string(61, 'a')));
    }
};
REGISTER_SUITE(ContentHashTest);

}  // namespace
}  // namespace op
