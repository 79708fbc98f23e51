#include "pp/output/xml_writer.h"
#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

struct Threaded : Sketch {
    ContextId main = process("/bin/a", 10);
    ContextId worker = thread(main, "worker", 11);
    ImageId program = table_image("/bin/a", {{{0x10}, 8, "f"}});
    ImageId library = table_image("/lib/b", {{{0x20}, 8, "g<&>"}});

    /// Without line breaks, and with one space between attributes.
    [[nodiscard]] std::string xml(const std::string& words) const {
        std::string compact;
        for (const char byte : text(words)) {
            if (byte != '\n' && (byte != ' ' || !compact.ends_with(' '))) {
                compact += byte == '"' ? '\'' : byte;
            }
        }
        return compact;
    }
};

class XmlTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(XmlTest);
    CPPUNIT_TEST(any_bytes_become_characters_of_xml);
    CPPUNIT_TEST(a_binarys_count_leaves_out_its_modules);
    CPPUNIT_TEST(threads_share_a_symbol_and_have_ranges_of_its_details);
    CPPUNIT_TEST(classes_cross_cpus_with_events);
    CPPUNIT_TEST(a_neighbour_in_another_image_is_wrapped_in_its_module);
    CPPUNIT_TEST_SUITE_END();

    void any_bytes_become_characters_of_xml() {
        assert_text("f&lt;&amp;&gt;&quot;&apos;]]&gt;", xml_escaped("f<&>\"']]>"));
        assert_text("\\x00\\x0a\\x1b\\xff\xc3\xa9", xml_escaped({"\0\n\x1b\xff\xc3\xa9", 6}));
        assert_text(R"(\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80)",
                    xml_escaped("\xef\xbf\xbe\xef\xbf\xbf\xed\xa0\x80"));
    }

    void a_binarys_count_leaves_out_its_modules() {
        Threaded sketch;
        sketch.add(sketch.main, sketch.program, 0x10, 3);
        sketch.add(sketch.worker, sketch.library, 0x20, 5);
        sketch.save();
        assert_text(
            "<?xml version='1.0' ?>"
            "<profile schemaversion='3.1' cputype='x86-64' processor='Test CPU' mhz='2445.40' "
            "title='opreport -X '>"
            "<options/><setup><eventsetup id='0' eventname='cpu-clock' unitmask='0' "
            "setupcount='1000000'/></setup>"
            "<binary name='/bin/a'><count>3</count><symbol idref='0'><count>3</count></symbol>"
            "<module name='/lib/b'><count>5</count><symbol "
            "idref='1'><count>5</count></symbol></module></binary>"
            "<symboltable><symboldata id='0' name='f' startingaddr='00000010'/>"
            "<symboldata id='1' name='g&lt;&amp;&gt;' startingaddr='00000020'/></symboltable></profile>",
            sketch.xml("-X"));
        assert_contains(sketch.xml("-X -t 50"), "<binary name='/bin/a'><count>3</count><module");
        assert_contains(
            sketch.xml("-X -x -e g* -m cpu session:current"),
            "<options session='current' excludedependent='true' excludesymbols='g*' merge='cpu'/>");
    }

    void threads_share_a_symbol_and_have_ranges_of_its_details() {
        Threaded sketch;
        sketch.recording.separation.thread = true;
        sketch.add(sketch.main, sketch.program, 0x12, 4);
        sketch.add(sketch.main, sketch.program, 0x11, 2);
        sketch.add(sketch.worker, sketch.program, 0x11, 1);
        sketch.save();
        const std::string xml = sketch.xml("-Xd");
        assert_contains(xml,
                        "<process pid='10' name='/bin/a'><count>7</count><thread tid='10'><count>6</count>"
                        "<module name='/bin/a'><count>6</count><symbol idref='0' detaillo='0' detailhi='1'>");
        assert_contains(xml,
                        "<thread tid='11'><count>1</count><module name='/bin/a'><count>1</count>"
                        "<symbol idref='0' detaillo='2' detailhi='2'>");
        assert_contains(xml,
                        "<detaildata id='1' vmaoffset='00000012'><count class=''>4</count></detaildata>"
                        "<detaildata id='2' vmaoffset='00000011'><count class=''>1</count></detaildata>");
        assert_contains(sketch.xml("-X -m tid"),
                        "<process pid='10' name='/bin/a'><count>7</count><thread tid=''>");
    }

    void classes_cross_cpus_with_events() {
        Threaded sketch;
        sketch.recording.separation.cpu = true;
        sketch.recording.events.push_back({"page-faults", "Faults", "events", 1, 0, true, true});
        sketch.add(sketch.program, {.context = sketch.main, .cpu = 0, .samples = 1});
        sketch.add(sketch.program, {.context = sketch.main, .cpu = 0, .samples = 2}, 1);
        sketch.add(sketch.library, {.context = sketch.main, .cpu = 3, .samples = 4});
        sketch.save();
        assert_contains(
            sketch.xml("-X"),
            "<classes><class name='c0' cpu='0' event='0'/><class name='c1' cpu='0' event='1'/>"
            "<class name='c2' cpu='3' event='0'/></classes>"
            "<binary name='/bin/a'><count class='c0'>1</count><count class='c1'>2</count><symbol");
        assert_contains(sketch.xml("-X"), "<module name='/lib/b'><count class='c2'>4</count><symbol");
        assert_lacks(sketch.xml("-X -m cpu event:cpu-clock"), "class");
    }

    void a_neighbour_in_another_image_is_wrapped_in_its_module() {
        Threaded sketch;
        sketch.recording.stack_depth = 8;
        sketch.tables.frames.push_back({StackId{1}, {}, sketch.program, FileOffset{0x10}});
        sketch.add(sketch.library,
                   {.context = sketch.main, .stack = StackId{1}, .offset{0x20}, .samples = 5});
        sketch.save();
        assert_contains(
            sketch.xml("-Xc"),
            "<binary name='/bin/a'><symbol idref='0'><callers></callers><callees>"
            "<module name='/lib/b'><symbol idref='1'><count>5</count></symbol></module>"
            "<symbol idref='0' self='true'></symbol></callees></symbol>"
            "<module name='/lib/b'><count>5</count><symbol idref='1'><callers>"
            "<module name='/bin/a'><symbol idref='0'><count>5</count></symbol></module></callers>"
            "<callees><symbol idref='1' self='true'><count>5</count></symbol></callees><count>5</count>");
    }
};
REGISTER_SUITE(XmlTest);

}  // namespace
}  // namespace op::test
