#include "pp/report/xml_writer.h"
#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

class XmlTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(XmlTest);
    CPPUNIT_TEST(any_bytes_become_characters_of_xml);
    CPPUNIT_TEST_SUITE_END();

    void any_bytes_become_characters_of_xml() {
        assert_text("f&lt;&amp;&gt;&quot;&apos;]]&gt;", xml_escaped("f<&>\"']]>"));
        assert_text("\\x00\\x0a\\x1b\\xff\xc3\xa9", xml_escaped({"\0\n\x1b\xff\xc3\xa9", 6}));
        assert_text(R"(\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80)",
                    xml_escaped("\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80"));
    }
};
CPPUNIT_TEST_SUITE_REGISTRATION(XmlTest);

}  // namespace
}  // namespace op::test
