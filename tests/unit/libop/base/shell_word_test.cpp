#include "libop/base/shell_word.h"

#include "tests/unit/support.h"

namespace op {
namespace {

using namespace std::string_literals;

class ShellWordTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ShellWordTest);
    CPPUNIT_TEST(only_words_that_need_quotes_get_them);
    CPPUNIT_TEST(control_bytes_are_escaped_only_for_pasting);
    CPPUNIT_TEST_SUITE_END();

    void only_words_that_need_quotes_get_them() {
        for (const Quoting quoting : {Quoting::for_pasting, Quoting::for_storing, Quoting::for_reading}) {
            CPPUNIT_ASSERT_EQUAL("--dir=/a.b"s, shell_word("--dir=/a.b", quoting));
            CPPUNIT_ASSERT_EQUAL("''"s, shell_word("", quoting));
            CPPUNIT_ASSERT_EQUAL(R"('it'\''s a\b')"s, shell_word(R"(it's a\b)", quoting));
        }
        CPPUNIT_ASSERT_EQUAL("'#[é]'"s, shell_word("#[é]"));
        CPPUNIT_ASSERT_EQUAL("#[é]"s, shell_word("#[é]", Quoting::for_reading));
    }

    void control_bytes_are_escaped_only_for_pasting() {
        CPPUNIT_ASSERT_EQUAL(R"($'\'\\\x0a\xff')"s, shell_word("'\\\n\xff"));
        CPPUNIT_ASSERT_EQUAL("'\t\xff'"s, shell_word("\t\xff", Quoting::for_storing));
    }
};
REGISTER_SUITE(ShellWordTest);

}  // namespace
}  // namespace op
