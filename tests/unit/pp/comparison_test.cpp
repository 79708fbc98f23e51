#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

const std::string braces = " { session:old } { }";

/// Shares before and after: heavy 50 and 75, light 25 and 10, gone 25 and 0, fresh 0 and 15.
struct TwoBuilds : Sketch {
    ContextId old_task = process("/v1/demo-1", 100);
    ContextId new_task = process("/v2/demo-2", 200);
    ImageId old_program = table_image("/v1/demo-1", {{{0}, 8, "heavy"}, {{8}, 8, "gone"}});
    ImageId new_program = table_image("/v2/demo-2", {{{0}, 8, "fresh"}, {{8}, 8, "heavy"}});
    ImageId old_library = table_image("/v1/libwork.so", {{{0}, 8, "light"}});
    ImageId new_library = table_image("/v2/libwork.so", {{{16}, 8, "light"}});

    TwoBuilds() {
        add(old_task, old_program, 0, 40);
        add(old_task, old_program, 8, 20);
        add(old_task, old_library, 0, 20);
        save("old");
        recording.events.front().count /= 2;
        add(new_task, new_program, 8, 75);
        add(new_task, new_program, 0, 15);
        add(new_task, new_library, 16, 10);
        save();
    }
};

class ComparisonTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ComparisonTest);
    CPPUNIT_TEST(functions_are_matched_by_name_across_builds);
    CPPUNIT_TEST(the_threshold_applies_to_the_change);
    CPPUNIT_TEST(common_words_join_both_sides);
    CPPUNIT_TEST(files_of_one_base_name_stay_apart);
    CPPUNIT_TEST(events_are_matched_whatever_their_order);
    CPPUNIT_TEST(cpus_are_columns_only_if_both_have_the_same);
    CPPUNIT_TEST(misplaced_braces_and_options_are_refused);
    CPPUNIT_TEST(a_count_chooses_among_summed_sessions);
    CPPUNIT_TEST_SUITE_END();

    void functions_are_matched_by_name_across_builds() {
        assert_contains(TwoBuilds().text("-l" + braces),
                        " count 500000\n"
                        "samples  %        diff %    image name               symbol name\n"
                        "75       75.0000  +50.0000  demo-2                   heavy\n"
                        "20       ---      ---       demo-1                   gone\n"
                        "15       15.0000  +++       demo-2                   fresh\n"
                        "10       10.0000  -60.0000  libwork.so               light\n");
    }

    void the_threshold_applies_to_the_change() {
        assert_text(
            "20       0             ---            0    ---       demo-1                   gone\n"
            "15       15            15.0000  15.0000    +++       demo-2                   fresh\n"
            "10       25            10.0000  25.0000    -60.0000  libwork.so               light\n",
            TwoBuilds().text("-na -t 55" + braces));
    }

    void common_words_join_both_sides() {
        const TwoBuilds sketch;
        assert_text("10       100.000        0   libwork.so               light\n",
                    sketch.text("-n lib-image:libwork.so { session:old } {}"));
        assert_contains(sketch.refusal("/v2/*" + braces), "in the old profile, none of");
    }

    void files_of_one_base_name_stay_apart() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId first = sketch.table_image("/x/lib.so", {{{0}, 8, "f"}});
        const ImageId second = sketch.table_image("/y/lib.so", {{{0}, 8, "f"}});
        sketch.add(task, first, 0, 1);
        sketch.add(task, second, 0, 1);
        sketch.save("old");
        sketch.add(task, second, 0, 2);
        sketch.save();
        assert_text(
            "2        100.000  +100.0000 /y/lib.so                f\n"
            "1        ---      ---       /x/lib.so                f\n",
            sketch.text("-nf" + braces));
    }

    void events_are_matched_whatever_their_order() {
        Sketch sketch;
        sketch.recording.events.push_back({"page-faults", "Faults", "events", 1, 0, true, true});
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {{{0}, 8, "f"}, {{8}, 8, "g"}});
        sketch.add(image, {.context = task, .offset{0}, .samples = 5}, 0);
        sketch.add(image, {.context = task, .offset{8}, .samples = 3}, 1);
        sketch.save("old");
        std::swap(sketch.recording.events[0], sketch.recording.events[1]);
        sketch.add(image, {.context = task, .offset{8}, .samples = 4}, 0);
        sketch.add(image, {.context = task, .offset{0}, .samples = 6}, 1);
        sketch.save();
        assert_text(
            "4        100.000        0   0              0        0   g\n"
            "0              0        0   6        100.000        0   f\n",
            sketch.text("-n" + braces));
        assert_contains(sketch.refusal("{ event:cpu-clock } { event:page-faults }"), "of different events");
    }

    void cpus_are_columns_only_if_both_have_the_same() {
        Sketch sketch;
        sketch.recording.separation.cpu = true;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {{{0}, 8, "f"}});
        for (const std::uint32_t cpu : {0U, 1U, 2U}) {
            sketch.add(image, {.context = task, .cpu = cpu, .samples = 1U << cpu});
        }
        sketch.save();
        assert_text("1        100.000        0   2        100.000        0   f\n",
                    sketch.text("-n cpu:0,1 { a } { }"));
        assert_text("6        100.000        0   f\n", sketch.text("-n { cpu:0,1 } { cpu:1,2 }"));
    }

    void misplaced_braces_and_options_are_refused() {
        const TwoBuilds sketch;
        for (const char* words : {"{ a }", "{ a } { b", "{ { a } }", "} {", "{ } { a }", "{} {}",
                                  "{ a } {} {}", "{session:old} {}"}) {
            assert_contains(sketch.refusal(words), "COMMON { OLD } { NEW }");
        }
        for (const char* option : {"-d", "-c", "-X", "--format=json", "--tree", "--group-by=process"}) {
            assert_contains(sketch.refusal(option + braces), "a differential report cannot be combined with");
        }
        assert_contains(sketch.opannotate("-s" + braces).errors, "only opreport");
    }

    void a_count_chooses_among_summed_sessions() {
        const TwoBuilds sketch;
        assert_text("80 1000000\n",
                    sketch.json("session:old,current count:1000000", "samples count", "events"));
        assert_text("100 500000\n",
                    sketch.json("session:old,current count:500000", "samples count", "events"));
        assert_contains(sketch.text("session:old,current"), " count 722222\n");
    }
};
REGISTER_SUITE(ComparisonTest);

}  // namespace
}  // namespace op::test
