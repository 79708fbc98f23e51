#include "pp/annotate/disassembly.h"

#include "libop/base/text.h"
#include "libop/elf/instruction_length.h"
#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

namespace op::test {
namespace {

using namespace std::string_view_literals;

void assemble(Workshop& shop, std::string_view code, std::string_view flags = "") {
    shop.write("prog.s", fmt::format("{}\n", code));
    shop.run(fmt::format(
        "cc {} -nostdlib -static -Wl,-z,noexecstack,-Ttext=0x401000 -e 0x401000 prog.s -o prog", flags));
}

/// A line for each instruction: its offset and its text.
std::string listing(std::string_view code, const std::set<ElfAddress>& anchors = {}) {
    Decoder decoder(*ElfFile::open("/proc/self/exe"), Syntax::att);
    std::string text;
    for (const Instruction& instruction : disassemble(decoder, code, {}, anchors)) {
        text += fmt::format("{} {}\n", instruction.address.value, trim(instruction.text));
    }
    return text;
}

/// `hot` has 75 samples, and `cold` 25.
struct Sampled : Sketch {
    ContextId task = process(*this / "prog", 100);
    ImageId image{};

    Sampled() {
        write("a.c", "void hot() {\n\tloop();\n}\n");
        assemble(*this, R"(
            .file 1 "a.c"
            .type hot, @function
            hot: .loc 1 1
            add %rcx, %rdx
            .loc 1 2
            1: incl counter(%rip)
            call cold
            .loc 1 3
            jne 1b
            .size hot, . - hot
            .type cold, @function
            cold: .loc 1 3
            ret
            .size cold, . - cold
            .type counter, @object
            counter: .long 0
            .size counter, 4
        )");
        image = file_image("prog");
        add(task, image, offset_of("prog", "hot").value + 3, 75);
        add(task, image, offset_of("prog", "cold").value, 25);
    }
};

class DisassemblyTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DisassemblyTest);
    CPPUNIT_TEST(lengths_agree_with_the_assembler);
    CPPUNIT_TEST(an_unknown_instruction_costs_only_itself);
    CPPUNIT_TEST(what_capstone_misreads_is_not_passed_on);
    CPPUNIT_TEST(after_a_bad_byte_nothing_is_guessed_until_a_known_start);
    CPPUNIT_TEST(a_run_that_overshoots_an_anchor_is_not_believed);
    CPPUNIT_TEST(the_listing_has_the_classic_layout);
    CPPUNIT_TEST(the_line_table_brings_it_back_in_step);
    CPPUNIT_TEST(source_lines_stand_above_their_instructions);
    CPPUNIT_TEST(options_choose_syntax_and_functions);
    CPPUNIT_TEST(code_without_bytes_is_accounted_for);
    CPPUNIT_TEST(cold_lines_are_folded_with_their_samples);
    CPPUNIT_TEST_SUITE_END();

    void lengths_agree_with_the_assembler() {
        Workshop shop;
        const std::vector<std::string> samples{"vpternlogd $1, 64(%eax,%ebx,4), %zmm1, %zmm2{%k1}",
                                               "vpcmpeqb 0x12345(%eax), %ymm1, %k1",
                                               "vpshufd $3, 0x100(,%ebx,2), %zmm1",
                                               "vaddph %zmm1, %zmm2, %zmm3",
                                               "kmovd %k1, %eax",
                                               "kshiftlq $3, %k1, %k2",
                                               "vzeroupper",
                                               "gf2p8affineqb $1, (%esp), %xmm1",
                                               "gf2p8mulb 16, %xmm1",
                                               "rdpkru",
                                               "rdsspd %eax",
                                               "vcmpps $1, %fs:(%eax), %ymm1, %ymm2"};
        for (const bool long_mode : {true, false}) {
            assemble(shop, join(samples, "\n.byte 0xcc\n") + "\n.byte 0xcc", long_mode ? "" : "-m32");
            const std::unique_ptr<ElfFile> file = shop.open("prog");
            const std::string_view text = file->contents(file->find_section(".text"));
            const std::vector<std::string_view> encoded = split(text, '\xcc');
            CPPUNIT_ASSERT_EQUAL(samples.size() + 1, encoded.size());
            for (std::size_t i = 0; i < samples.size(); ++i) {
                const std::string code(encoded[i]);
                CPPUNIT_ASSERT_EQUAL_MESSAGE(
                    samples[i], code.size(),
                    regular_encoding(code + "more", long_mode).value_or(Encoding{}).length);
                CPPUNIT_ASSERT(!regular_encoding(code.substr(0, code.size() - 1), long_mode));
            }
        }
    }

    void an_unknown_instruction_costs_only_itself() {
        // VADDPH, between two that are as old as the instruction set.
        assert_text("0 nop\n1 .byte  0x62,0xf5,0x6c,0x48,0x58,0xd9\n7 ret\n",
                    listing("\x90\x62\xf5\x6c\x48\x58\xd9\xc3"));
    }

    void what_capstone_misreads_is_not_passed_on() {
        // vpxorq -0x40(%rdi,%rdx,1),%ymm17,%ymm17 and vpmovm2d %k5,%zmm3
        const std::string xor_listing = listing("\x62\xe1\xf5\x20\xef\x4c\x17\xfe");
        CPPUNIT_ASSERT_MESSAGE(xor_listing,
                               xor_listing == "0 .byte  0x62,0xe1,0xf5,0x20,0xef,0x4c,0x17,0xfe\n" ||
                                   xor_listing == "0 vpxorq -0x40(%rdi,%rdx),%ymm17,%ymm17\n");
        assert_text("0 .byte  0x62,0xf2,0x7e,0x48,0x38,0xdd\n", listing("\x62\xf2\x7e\x48\x38\xdd"));
        assert_text("0 vpaddd (%rax,%rcx),%zmm1,%zmm0\n", listing("\x62\xf1\x75\x48\xfe\x04\x08"));
        assert_text("0 movq   %rax,%xmm0\n5 shll   %cl,(%rdi)\n7 test   %cl,%cl\n",
                    listing("\x66\x48\x0f\x6e\xc0\xd3\x27\x84\xc9"));
    }

    void after_a_bad_byte_nothing_is_guessed_until_a_known_start() {
        assert_text("0 nop\n1 .byte  0x06,0x90,0xc3\n", listing("\x90\x06\x90\xc3"));
        assert_text("0 nop\n1 .byte  0x06,0x90\n3 ret\n", listing("\x90\x06\x90\xc3", {{3}}));
        assert_text("0 jmp\n2 .byte  0x06,0x90\n4 ret\n", listing("\xeb\x02\x06\x90\xc3"));
    }

    void a_run_that_overshoots_an_anchor_is_not_believed() {
        assert_text("0 .byte  0x90,0xb8\n2 nop\n3 nop\n4 nop\n5 ret\n",
                    listing("\x90\xb8\x90\x90\x90\xc3", {{2}}));
        // A jump over LOCK is no sign of trouble.
        assert_text("0 je\n2 .byte  0xf0\n3 incl   (%rax)\n", listing("\x74\x01\xf0\xff\x00"sv, {{3}}));
    }

    void the_listing_has_the_classic_layout() {
        Sampled sketch;
        sketch.save();
        const Outcome outcome = sketch.opannotate("-a --session-dir=.");
        assert_text(fmt::format(" */\n"
                                "               :\n"
                                "               :{}:     file format elf64-x86-64\n"
                                "               :\n"
                                "0000000000401000 <hot>: /* hot total:     75 75.0000 */\n"
                                "               :  401000:\tadd    %rcx,%rdx\n"
                                "    75 75.0000 :  401003:\tincl   8(%rip)        # 401011 <counter>\n"
                                "               :  401009:\tcall   401010 <cold>\n"
                                "               :  40100e:\tjne    401003 <hot+0x3>\n"
                                "               :\n"
                                "0000000000401010 <cold>: /* cold total:     25 25.0000 */\n"
                                "    25 25.0000 :  401010:\tret\n",
                                sketch / "prog"),
                    outcome.output.substr(outcome.output.find(" */\n")));
        assert_text("", outcome.errors);
    }

    void the_line_table_brings_it_back_in_step() {
        Sketch sketch;
        assemble(sketch,
                 "start: .file 1 \"a.c\"\n.loc 1 1\nnop\n.byte 6, 0xb8\n.loc 1 2\nret\n"
                 ".type start, @function\n.size start, . - start");
        sketch.add(sketch.process(sketch / "prog", 1), sketch.file_image("prog"),
                   sketch.offset_of("prog", "start").value + 1, 7);
        sketch.save();
        const Outcome outcome = sketch.opannotate("-a");
        assert_contains(outcome.output,
                        "     7 100.000 :  401001:\t.byte  0x06,0xb8\n               :  401003:\tret\n");
        assert_contains(outcome.errors, "7 samples are on instructions that could not be decoded");
    }

    void source_lines_stand_above_their_instructions() {
        Sampled sketch;
        sketch.save();
        for (const char* text :
             {"\xef\xbb\xbfvoid hot() {\r\n\tloop();\r\n} // \xe9", "void hot() {\r\tloop();\r} // \xe9\r"}) {
            sketch.write("a.c", text);
            const std::string output = sketch.opannotate("-sa").output;
            assert_contains(output, "*/\n               :void hot() {\n               :  401000:");
            assert_contains(output, "\n               :\tloop();\n    75 75.0000 :  401003:");
            assert_contains(output, "\n               :} // \xe9\n               :  40100e:");
            assert_contains(sketch.opannotate("-sa --context=0").output,
                            ": loop();  a.c:2\n    75 75.0000 :");
            assert_contains(sketch.opannotate("-s --context=0").output,
                            ":     2  \tloop();\n    25 25.0000 :     3  } // \xe9");
        }
        sketch.run("rm a.c");
        const Outcome lost = sketch.opannotate("-sa");
        assert_contains(lost.output, ":/* a.c:2 */\n    75 75.0000 :");
        assert_contains(lost.errors, "cannot read");
    }

    void options_choose_syntax_and_functions() {
        Sampled sketch;
        sketch.save();
        for (const char* words : {"--syntax=intel", "--objdump-params=-Mintel"}) {
            const Outcome intel = sketch.opannotate(fmt::format("-a --session-dir=. {}", words));
            assert_contains(intel.output, "add    rdx,rcx\n");
            assert_text("", intel.errors);
        }
        assert_contains(sketch.opannotate("-a --objdump-params=-Mintel,suffix").errors,
                        "ignoring '-M suffix'");
        assert_contains(sketch.opannotate("-a --objdump-params=-r").errors, "ignoring '-r'");
        assert_contains(sketch.opannotate("-a -t 25").output, "cold total");
        const std::string only_hot = sketch.opannotate("-a -t 26").output;
        assert_contains(only_hot, "hot total");
        assert_lacks(only_hot, "cold total");
        assert_contains(sketch.opannotate("-a -t 76").errors, "The costliest is hot, with 75.0%");
        assert_contains(sketch.opannotate("-a --include-file=a.c").output, "hot total");
        const Outcome none = sketch.opannotate("-a --exclude-file=a.c");
        CPPUNIT_ASSERT_EQUAL(1, none.status);
        assert_contains(none.errors, "The costliest is hot");
        assert_contains(sketch.opannotate("-a -o out").errors, "no --assembly");
    }

    void code_without_bytes_is_accounted_for() {
        Sampled sketch;
        sketch.add(sketch.task, sketch.table_image("jit", {{{0}, 16, "compiled"}}), 4, 60);
        sketch.add(sketch.task, sketch.image, 0, 40);
        sketch.save();
        assert_contains(sketch.opannotate("-a").errors,
                        "100 of the 200 samples (50.0%) have no machine code");
        const Outcome none = sketch.opannotate("-a -i compiled");
        CPPUNIT_ASSERT_EQUAL(1, none.status);
        assert_contains(none.errors, "no machine code to show for the samples in jit (60)");
    }

    void cold_lines_are_folded_with_their_samples() {
        Sampled sketch;
        const std::uint64_t hot = sketch.offset_of("prog", "hot").value;
        sketch.add(sketch.task, sketch.image, hot, 9890);
        sketch.add(sketch.task, sketch.image, hot + 14, 10);
        sketch.save();
        const std::string output = sketch.opannotate("-a --context=0").output;
        assert_text(fmt::format("\n\n"
                                "  9975 99.7500  hot  in {}\n"
                                "  9890 98.9000 :  401000:\tadd    %rcx,%rdx\n"
                                "    75  0.7500 :  401003:\tincl   8(%rip)        # 401011 <counter>\n"
                                "    10  0.1000 :     ...\n\n"
                                "    25  0.2500  1 colder function  (--all shows everything)\n",
                                sketch / "prog"),
                    output.substr(output.find("\n\n")));
        assert_contains(sketch.opannotate("-a --context=1").output, "<cold>\n    10  0.1000 :     ...\n");
        assert_contains(sketch.opannotate("-a --context=2").output, "jne    401003 <+0x3>\n");
    }
};
REGISTER_SUITE(DisassemblyTest);

}  // namespace
}  // namespace op::test
