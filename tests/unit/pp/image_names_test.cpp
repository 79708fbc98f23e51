#include "libop/images/image_store.h"
#include "libop/symbols/elf_symbols.h"
#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

namespace op::test {
namespace {

/// Whatever its name, the one function of `prog` lies at the same offset.
struct Rebuilt : Sketch {
    ContextId task = process(*this / "prog", 1);

    void build(const std::string& function) {
        write("prog.c", fmt::format("void {}(void) {{}}\n", function));
        run(fmt::format("cc -nostdlib -static -e {} prog.c -o prog", function));
    }

    void record(const std::string& function, std::uint64_t samples, bool keep) {
        build(function);
        add(task, file_image("prog", keep), offset_of("prog", function).value, samples);
    }
};

class ImageNamesTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ImageNamesTest);
    CPPUNIT_TEST(two_builds_at_one_path_keep_their_own_names);
    CPPUNIT_TEST(without_a_copy_the_file_must_be_proven_the_same);
    CPPUNIT_TEST(a_stamp_alone_is_proof_and_nothing_is_not);
    CPPUNIT_TEST(a_cut_or_missing_copy_falls_back_on_the_file);
    CPPUNIT_TEST(a_kept_debug_table_names_a_stripped_file_at_its_elf_address);
    CPPUNIT_TEST(functions_of_one_name_and_the_gaps_between_stay_apart);
    CPPUNIT_TEST(only_images_in_the_report_are_warned_about);
    CPPUNIT_TEST(kernel_functions_are_found_by_their_first_and_last_bytes);
    CPPUNIT_TEST(many_images_each_get_their_own_names);
    CPPUNIT_TEST_SUITE_END();

    void two_builds_at_one_path_keep_their_own_names() {
        Rebuilt sketch;
        sketch.record("old", 2, true);
        sketch.record("new", 1, true);
        sketch.save();
        sketch.build("now");
        assert_text(
            fmt::format("old {}\nnew {}\n", sketch.tables.contents[0].hash, sketch.tables.contents[1].hash),
            sketch.json("-l", "symbol image_id"));
        assert_text("        3 100.000 prog\n\t        2 66.6667 prog\n\t        1 33.3333 prog\n",
                    sketch.text("-n"));
        assert_text("", sketch.json("-l", "code", "warnings"));
    }

    void without_a_copy_the_file_must_be_proven_the_same() {
        Rebuilt sketch;
        sketch.record("old", 1, false);
        sketch.save();
        assert_text("old\n", sketch.json("-l", "symbol"));
        sketch.run("cp prog copy; mv copy prog");
        assert_text("old\n", sketch.json("-l", "symbol"));

        sketch.build("new");
        assert_text("[unknown]\n", sketch.json("-l", "symbol"));
        const Outcome outcome = sketch.opreport("-ln");
        assert_text(fmt::format("1        100.000  {}\n", sketch / "prog"), outcome.output);
        assert_contains(outcome.errors,
                        fmt::format("no function names for {}: it is too big to keep", sketch / "prog"));
        assert_text("", sketch.json("", "code", "warnings"));
    }

    void a_stamp_alone_is_proof_and_nothing_is_not() {
        Rebuilt sketch;
        sketch.record("old", 1, false);
        sketch.tables.contents.clear();
        sketch.save();
        assert_text("old\n", sketch.json("-l", "symbol"));
        assert_contains(sketch.json("", "image_id"), "unhashed-");

        sketch.tables.images[0].stamp = {};
        sketch.add(sketch.task, ImageId{1}, sketch.offset_of("prog", "old").value, 1);
        sketch.save("unproven");
        assert_text("[unknown]\n", sketch.json("-l session:unproven", "symbol"));
    }

    void a_cut_or_missing_copy_falls_back_on_the_file() {
        Rebuilt sketch;
        sketch.record("old", 1, true);
        sketch.save();
        sketch.run("truncate -s 100 oprofile_data/images/*");
        assert_text("old\n", sketch.json("-l", "symbol"));
        sketch.run("rm prog");
        assert_contains(sketch.json("-l", "message", "warnings"), "is damaged, and the file cannot be read");
        sketch.run("rm -r oprofile_data/images");
        assert_text("[unknown]\n", sketch.json("-l", "symbol"));
    }

    void a_kept_debug_table_names_a_stripped_file_at_its_elf_address() {
        Rebuilt sketch;
        sketch.build("hidden");
        const std::uint64_t offset = sketch.offset_of("prog", "hidden").value;
        const std::uint64_t address = sketch.address("prog", "hidden").value;
        const std::vector<Symbol> symbols = read_function_symbols(*sketch.open("prog"));
        sketch.run("strip prog");
        sketch.add(sketch.task, sketch.file_image("prog"), offset + 1, 1);
        sketch.tables.contents[0].symbols_hash = ImageStore(Directory::open(sketch / "oprofile_data/images"))
                                                     .store_symbols(encode_symbols(symbols));
        sketch.save();
        assert_text(fmt::format("hidden {:#x}\n", address + 1), sketch.json("-d", "symbol address"));
        sketch.run("rm oprofile_data/images/*.symbols");
        assert_text(fmt::format("sub_{:x}\n", address), sketch.json("-l", "symbol"));
        assert_text("no-names\n", sketch.json("-l", "code", "warnings"));
    }

    void functions_of_one_name_and_the_gaps_between_stay_apart() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        const ImageId image = sketch.table_image("/bin/a", {{{0}, 8, "helper"}, {{16}, 8, "helper"}});
        sketch.add(task, image, 7, 8);
        sketch.add(task, image, 16, 4);
        sketch.add(task, image, 8, 2);
        sketch.add(task, image, 24, 1);
        sketch.save();
        assert_text("8 helper\n4 helper\n3 [unknown]\n", sketch.json("-l", "samples symbol"));
    }

    void kernel_functions_are_found_by_their_first_and_last_bytes() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        const std::vector<Symbol> table{{{0}, 8, "a"}, {{8}, 8, "b"}, {{16}, 8, "c"}, {{24}, 8, "d"}};
        const ImageId kernel = sketch.table_image("kallsyms", table, ImageKind::kernel);
        sketch.add(task, kernel, 31, 4);
        sketch.add(task, kernel, 8, 2);
        sketch.add(task, sketch.table_image("[module]", table, ImageKind::kernel), 32, 1);
        sketch.save();
        assert_text("4 d\n2 b\n1 [unknown]\n", sketch.json("-l", "samples symbol"));
        assert_text("", sketch.json("-l", "code", "warnings"));
    }

    void many_images_each_get_their_own_names() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        std::string expected;
        for (std::uint64_t number = 50; number > 0; --number) {
            const std::string name = fmt::format("f{}", number);
            sketch.add(task, sketch.table_image("/lib/" + name, {{{0}, 8, name}}), 0, number);
            expected += fmt::format("{0} /lib/{1} {1}\n", number, name);
        }
        sketch.save();
        assert_text(expected, sketch.json("-l", "samples image symbol"));
    }

    void only_images_in_the_report_are_warned_about() {
        Sketch sketch;
        const ContextId task = sketch.process("/bin/a", 1);
        sketch.add(task, sketch.table_image("anon (tgid:1 range:0x1000-0x2000)", {}), 0, 1);
        sketch.add(task, sketch.table_image("/bin/a", {{{0}, 8, "f"}}), 0, 1);
        sketch.add(task, sketch.table_image("kallsyms", {}, ImageKind::kernel), 0, 1);
        sketch.tables.contents.back().problem = "its addresses are hidden";
        sketch.save();
        assert_text("no function names for kallsyms: its addresses are hidden\n",
                    sketch.json("-l", "message", "warnings"));
        assert_text("", sketch.json("-l image-exclude:kallsyms", "code", "warnings"));
        assert_text("", sketch.json("-i f", "code", "warnings"));
        assert_contains(sketch.refusal("-i schedule"), "its addresses are hidden");
    }
};
REGISTER_SUITE(ImageNamesTest);

}  // namespace
}  // namespace op::test
