#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

namespace op::test {
namespace {

/// `hot` opens on line 2 of main.c. It has 60 samples on line 3, and 20 on line 1 of an inlined mix.h.
struct Annotated : Sketch {
    ContextId task = process(*this / "prog", 100);
    ImageId image{};

    /// `folder` is where the debug data says that the sources are.
    explicit Annotated(std::string folder = {}) {
        folder = folder.empty() ? *this / "src" : folder;
        write("src/main.c", "// Hot.\nvoid hot() {\n\tloop();\n}\n");
        write("src/mix.h", "mix();\n");
        write("prog.s", fmt::format(R"(
            .file 1 "{0}/main.c"
            .file 2 "{0}/mix.h"
            .globl hot
            .type hot, @function
            hot: .loc 1 2
            nop
            .loc 1 3
            nop
            .loc 2 1
            nop
            .size hot, . - hot
        )",
                                    folder));
        run("cc -nostdlib -static -Wl,-z,noexecstack -e hot prog.s -o prog");
        image = file_image("prog");
        add(task, image, offset_of("prog", "hot").value + 1, 60);
        add(task, image, offset_of("prog", "hot").value + 2, 20);
    }

    void replace_main(std::string_view text) {
        write("src/main.c", text);
        run("touch -r prog src/main.c");
    }
};

const std::string main_lines =
    "               :// Hot.\n"
    "               :void hot() { /* hot total:     80 100.000 */\n"
    "    60 75.0000 :\tloop();\n"
    "               :}\n";

std::string summary(const std::string& path, const std::string& counts) {
    return fmt::format("/* \n * Total samples for file : \"{}\"\n * \n * {}\n */\n\n\n", path, counts);
}

std::string banner(const std::string& words) {
    return fmt::format(
        "/* \n * Command line: opannotate {} \n * \n"
        " * Interpretation of command line:\n"
        " * Output annotated source file with samples\n"
        " * Output all files\n * \n"
        " * CPU: Test CPU, speed 2445.4 MHz (estimated)\n"
        " * Counted cpu-clock events (CPU time) with a unit mask of 0x00 (No unit mask) count 1000000\n */\n",
        words);
}

class AnnotateTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(AnnotateTest);
    CPPUNIT_TEST(the_listing_has_the_classic_layout);
    CPPUNIT_TEST(reports_give_the_same_lines);
    CPPUNIT_TEST(each_class_widens_the_prefix);
    CPPUNIT_TEST(line_endings_and_encodings_do_not_move_samples);
    CPPUNIT_TEST(a_source_in_utf16_is_decoded_or_refused);
    CPPUNIT_TEST(a_changed_source_is_noticed_and_loses_no_samples);
    CPPUNIT_TEST(samples_without_lines_are_accounted_for);
    CPPUNIT_TEST(files_are_chosen_by_name_and_share);
    CPPUNIT_TEST(a_moved_source_is_found_where_the_user_says);
    CPPUNIT_TEST(an_output_folder_keeps_line_numbers_and_can_be_reused);
    CPPUNIT_TEST(a_source_is_never_overwritten);
    CPPUNIT_TEST(neither_dots_nor_links_lead_out_of_the_output_folder);
    CPPUNIT_TEST_SUITE_END();

    void the_listing_has_the_classic_layout() {
        Annotated sketch;
        sketch.save();
        const Outcome outcome = sketch.opannotate("-s --session-dir=. */prog");
        assert_text(banner("-s --session-dir=. *\\/prog") + summary(sketch / "src/main.c", "    60 75.0000") +
                        main_lines + summary(sketch / "src/mix.h", "    20 25.0000") +
                        "    20 25.0000 :mix();\n",
                    outcome.output);
        assert_text("", outcome.errors);
        CPPUNIT_ASSERT_EQUAL(0, outcome.status);
    }

    void reports_give_the_same_lines() {
        Annotated sketch;
        sketch.save();
        assert_text(fmt::format("60 {0}/main.c 3\n20 {0}/mix.h 1\n", sketch / "src"),
                    sketch.json("-dg", "samples file line"));
        assert_text("80       100.000  main.c:2                    hot\n", sketch.text("-gn"));
    }

    void each_class_widens_the_prefix() {
        Annotated sketch;
        sketch.add(sketch.thread(sketch.task, "worker", 101), sketch.image,
                   sketch.offset_of("prog", "hot").value + 1, 5);
        sketch.save();
        assert_contains(
            sketch.opannotate("-s --separate=thread").output,
            "\n                               :void hot() { /* hot total:     80 100.000     5 100.000 */\n"
            "    60 75.0000     5 100.000   :\tloop();\n");
    }

    void line_endings_and_encodings_do_not_move_samples() {
        Annotated sketch;
        sketch.save();
        for (const char* text : {"\xef\xbb\xbf// Hot.\r\nvoid hot() {\r\n\tloop();\r\n}",
                                 "// Hot.\rvoid hot() {\r\tloop();\r}\r"}) {
            sketch.replace_main(text);
            assert_contains(sketch.opannotate("-s").output, "\n\n" + main_lines + "/* \n");
        }
        sketch.replace_main("\n\n\tcaf\xe9(); // \x1b[2J");
        assert_contains(sketch.opannotate("-s").output, "    60 75.0000 :\tcaf\xe9(); // \\x1b[2J\n");
    }

    void a_source_in_utf16_is_decoded_or_refused() {
        Annotated sketch;
        sketch.save();
        std::string utf16 = "\xff\xfe";
        for (const char letter : std::string_view("// Hot.\r\nvoid hot() {\r\n\tloop();\r\n}")) {
            utf16 += {letter, '\0'};
        }
        sketch.replace_main(utf16);
        assert_contains(sketch.opannotate("-s").output, "\n\n" + main_lines + "/* \n");
        sketch.replace_main(utf16 + "\x3d\xd8");
        assert_contains(sketch.opannotate("-s").errors, "it is malformed UTF-16");
    }

    void a_changed_source_is_noticed_and_loses_no_samples() {
        Annotated sketch;
        sketch.save();
        sketch.replace_main("// Hot.\nvoid hot() {}\n");
        const Outcome cut = sketch.opannotate("-s");
        assert_contains(cut.output, "    60 75.0000 :/* line 3 is past the end of the file */\n");
        assert_contains(cut.errors, "main.c has 2 lines, but samples fall on line 3");
        assert_lacks(cut.errors, "newer");
        sketch.run("touch -d '1 hour' src/mix.h");
        assert_contains(sketch.opannotate("-s").errors, "mix.h is newer than " + sketch / "prog");
    }

    void samples_without_lines_are_accounted_for() {
        Annotated sketch;
        sketch.add(sketch.task, sketch.table_image("/lib/libc.so", {}), 0, 20);
        sketch.save();
        const Outcome some = sketch.opannotate("-s");
        assert_contains(some.output, "    60 60.0000 :");
        assert_contains(some.errors, "20 of the 100 samples (20.0%) have no line data");
        assert_contains(some.errors, "/lib/libc.so (20)");
        const Outcome none = sketch.opannotate("-s libc.so");
        CPPUNIT_ASSERT_EQUAL(1, none.status);
        assert_contains(none.errors, "Build with -g");
        assert_text("", none.output);
    }

    void files_are_chosen_by_name_and_share() {
        Annotated sketch;
        sketch.save();
        for (const char* words : {"-s -t 26", "-s --include-file=*/src/*.c", "-s --exclude-file=mix.h"}) {
            const std::string output = sketch.opannotate(words).output;
            assert_contains(output, main_lines);
            assert_lacks(output, "mix();");
        }
        const Outcome none = sketch.opannotate("-s --include-file=*.cpp");
        CPPUNIT_ASSERT_EQUAL(1, none.status);
        assert_contains(none.errors, "main.c, with 75.0%");
        assert_contains(sketch.opannotate("-s --exclude-file=mix.h,max.h").errors,
                        "no sampled source file matches 'max.h'");
        const Outcome twice = sketch.opannotate("-s --include-file=*.c,main.*");
        assert_contains(twice.output, main_lines);
        assert_lacks(twice.errors, "matches");
    }

    void a_moved_source_is_found_where_the_user_says() {
        Annotated sketch("/build/job/src");
        sketch.save();
        const Outcome lost = sketch.opannotate("-s -d src -b /build/jo");
        CPPUNIT_ASSERT_EQUAL(0, lost.status);
        assert_contains(lost.output, summary("/build/job/src/main.c", "    60 75.0000") + "/* \n");
        assert_contains(lost.errors, "cannot read /build/job/src/main.c");
        assert_contains(sketch.opannotate("-s -d nowhere,. -b /build/job/").output, main_lines);
        assert_contains(sketch.opannotate("-s -b /build").errors, "needs --search-dirs");
    }

    void an_output_folder_keeps_line_numbers_and_can_be_reused() {
        Annotated sketch;
        sketch.save();
        for (int run = 0; run < 2; ++run) {
            const Outcome outcome = sketch.opannotate("-s -o out");
            CPPUNIT_ASSERT_EQUAL_MESSAGE(outcome.errors, 0, outcome.status);
            assert_text("", outcome.output);
            assert_text(main_lines + summary(sketch / "src/main.c", "    60 75.0000") + banner("-s -o out"),
                        sketch.read("out" + sketch / "src/main.c"));
            sketch.run(fmt::format("echo stale >>out{}", sketch / "src/main.c"));
        }
    }

    void a_source_is_never_overwritten() {
        Annotated sketch;
        sketch.save();
        const std::string source = sketch.read("src/main.c");
        sketch.run(fmt::format("mkdir -p mirror{0}; ln -s {0}/src mirror{0}/src", sketch.path()));
        const Outcome outcome = sketch.opannotate("-s -o mirror");
        CPPUNIT_ASSERT_EQUAL(1, outcome.status);
        assert_contains(outcome.errors, "would overwrite the source file");
        assert_text(source, sketch.read("src/main.c"));
    }

    void neither_dots_nor_links_lead_out_of_the_output_folder() {
        Annotated sketch("../elsewhere");
        sketch.run("cc -nostdlib -static -Wl,-z,noexecstack -fdebug-prefix-map=$PWD=. -e hot prog.s -o prog");
        sketch.add(sketch.task, sketch.file_image("prog"), sketch.offset_of("prog", "hot").value + 1, 1);
        sketch.save();
        CPPUNIT_ASSERT_EQUAL(0, sketch.opannotate("-s -o top/out").status);
        assert_text("out\n", sketch.run("ls top"));
        assert_contains(sketch.read("top/out/__/elsewhere/main.c"), "Total samples");

        sketch.run("mkdir other; rm -r top/out/__; ln -s ../../other top/out/__");
        assert_contains(sketch.opannotate("-s -o top/out").errors, "symbolic link");
        assert_text("", sketch.run("ls other"));
    }
};
REGISTER_SUITE(AnnotateTest);

}  // namespace
}  // namespace op::test
