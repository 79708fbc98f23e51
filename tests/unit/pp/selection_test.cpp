#include "pp/select/symbol_pattern.h"
#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

/// Each pair of program and image has a power of two, so that a total says which were kept.
struct Machine : Sketch {
    ContextId server = process("/usr/bin/server", 100);
    ContextId worker = thread(server, "worker", 101);
    ContextId shell = process("/bin/sh", 200);
    ContextId kernel_thread = process("", 2);
    ImageId program = table_image("/usr/bin/server", {{{0}, 8, "_Z5servei"}, {{8}, 8, "idle"}});
    ImageId library = table_image("/lib/libc.so.6", {{{0}, 8, "memcpy"}});
    ImageId kernel = table_image("[ext4]", {{{0}, 8, "ext4_sync"}}, ImageKind::kernel);

    explicit Machine(Separation separation = {.library = true, .kernel = true}) {
        recording.separation = separation;
        add(server, program, 0, 64);
        add(worker, program, 8, 32);
        add(worker, library, 0, 16);
        add(server, kernel, 0, 8);
        add(shell, library, 0, 4);
        add(kernel_thread, kernel, 0, 1);
        save();
    }

    [[nodiscard]] int total(const std::string& words) const { return std::stoi(json(words, "samples", "")); }
};

class SelectionTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SelectionTest);
    CPPUNIT_TEST(separation_decides_each_samples_application);
    CPPUNIT_TEST(samples_that_the_filing_leaves_out_are_counted);
    CPPUNIT_TEST(a_word_names_an_application_or_an_image);
    CPPUNIT_TEST(different_tags_must_all_match);
    CPPUNIT_TEST(a_file_here_wins_over_a_base_name_elsewhere);
    CPPUNIT_TEST(symbols_are_chosen_by_either_form_of_name);
    CPPUNIT_TEST(symbols_are_chosen_by_glob_or_without_parameters);
    CPPUNIT_TEST(a_pasted_signature_means_only_that_function);
    CPPUNIT_TEST(each_item_that_matches_nothing_is_named);
    CPPUNIT_TEST(an_event_is_found_by_the_name_that_a_script_recorded_with);
    CPPUNIT_TEST(a_filter_that_matches_nothing_suggests_what_would);
    CPPUNIT_TEST(a_malformed_specification_is_refused);
    CPPUNIT_TEST(cpus_can_be_asked_for_only_if_recorded);
    CPPUNIT_TEST(sessions_are_summed_once_each);
    CPPUNIT_TEST(the_session_directory_may_be_any_folder_near_it);
    CPPUNIT_TEST_SUITE_END();

    void separation_decides_each_samples_application() {
        const Machine machine{Separation{}};
        assert_text("96 /usr/bin/server\n20 /lib/libc.so.6\n9 [ext4]\n",
                    machine.json("", "samples application"));
        assert_text("96 /usr/bin/server\n16 /usr/bin/server\n9 [ext4]\n4 /bin/sh\n",
                    machine.json("--separate=lib", "samples application"));
        const std::string real =
            "96 /usr/bin/server\n16 /usr/bin/server\n8 /usr/bin/server\n4 /bin/sh\n1 [ext4]\n";
        assert_text(real, machine.json("--separate=kernel", "samples application"));
        assert_text(real, machine.json("--group-by=process", "samples application"));
    }

    void samples_that_the_filing_leaves_out_are_counted() {
        const Machine machine{Separation{}};
        CPPUNIT_ASSERT_EQUAL(96, machine.total("server"));
        assert_contains(machine.opreport("server").errors, "24 samples that the program spent");
        assert_contains(machine.opreport("--separate=lib image:server").errors, "8 samples that");
        assert_contains(machine.refusal("/bin/sh"), "--separate=kernel");
        for (const char* words : {"-x server", "--separate=kernel server", "libc.so.6", "*"}) {
            assert_text("", machine.json(words, "code", "warnings"));
        }
    }

    void a_word_names_an_application_or_an_image() {
        const Machine machine;
        CPPUNIT_ASSERT_EQUAL(120, machine.total("/usr/bin/server"));
        CPPUNIT_ASSERT_EQUAL(120, machine.total("/usr/*er"));
        CPPUNIT_ASSERT_EQUAL(20, machine.total("libc*"));
        CPPUNIT_ASSERT_EQUAL(9, machine.total("[ext4]"));
        CPPUNIT_ASSERT_EQUAL(13, machine.total("sh [ext4]"));
    }

    void different_tags_must_all_match() {
        const Machine machine;
        CPPUNIT_ASSERT_EQUAL(124, machine.total("image:server,/bin/sh"));
        CPPUNIT_ASSERT_EQUAL(16, machine.total("image:server lib-image:*libc*"));
        CPPUNIT_ASSERT_EQUAL(104, machine.total("server image-exclude:libc.so.6"));
        CPPUNIT_ASSERT_EQUAL(5, machine.total("image-exclude:server"));
        CPPUNIT_ASSERT_EQUAL(5, machine.total("tgid:2,200 event:CPU-CLOCK count:1000000 unit-mask:0x0"));
        CPPUNIT_ASSERT_EQUAL(48, machine.total("tgid:100 tid:101"));
        CPPUNIT_ASSERT_EQUAL(125, machine.total("tgid:all tid:all cpu:all event:all"));
        CPPUNIT_ASSERT_EQUAL(97, machine.total("-x"));
    }

    void a_file_here_wins_over_a_base_name_elsewhere() {
        Sketch sketch;
        const std::string here = sketch.write("demo", "");
        sketch.run("ln -s demo link");
        sketch.add(sketch.process(here, 1), sketch.table_image(here, {}), 0, 1);
        sketch.add(sketch.process("/opt/demo", 2), sketch.table_image("/opt/demo", {}), 0, 2);
        sketch.save();
        assert_text("1\n", sketch.json("demo", "samples"));
        assert_text("1\n", sketch.json("link", "samples"));
        sketch.run("rm demo");
        assert_text("1\n", sketch.json("./demo", "samples"));
    }

    void symbols_are_chosen_by_either_form_of_name() {
        const Machine machine;
        CPPUNIT_ASSERT_EQUAL(84, machine.total("-i _Z5servei,memcpy"));
        CPPUNIT_ASSERT_EQUAL(72, machine.total("-i serve(int) -i ext4_sync server"));
        CPPUNIT_ASSERT_EQUAL(116, machine.total("-e ext4_sync"));
        assert_text("32       100.000  idle\n", machine.text("-n -i idle"));
    }

    void symbols_are_chosen_by_glob_or_without_parameters() {
        const Machine machine;
        CPPUNIT_ASSERT_EQUAL(73, machine.total("-i s?rve*,ext4_*"));
        CPPUNIT_ASSERT_EQUAL(64, machine.total("-i serve"));
        CPPUNIT_ASSERT_EQUAL(64, machine.total("-D none -i serve(int)"));
        CPPUNIT_ASSERT_EQUAL(41, machine.total("-e _Z*,[lm]emcpy"));
    }

    void a_pasted_signature_means_only_that_function() {
        const auto fits = [](const std::string& word, const std::string& name) {
            return SymbolPattern(word).matches({&name, 1});
        };
        CPPUNIT_ASSERT(fits("*::f(char*)", "a::f(char*)"));
        CPPUNIT_ASSERT(fits("f(int, *)", "f(int, char)"));
        CPPUNIT_ASSERT(fits("v<*>::operator[]", "v<int>::operator[](long) const"));
        CPPUNIT_ASSERT(fits("a::operator()", "a::operator()(int)"));
        CPPUNIT_ASSERT(!fits("f(char*)", "f(char**)"));
        CPPUNIT_ASSERT(!fits("f(char*)", "f(char, int)"));
        CPPUNIT_ASSERT(!fits("a::operator*(int)", "a::operator+(int)"));
        CPPUNIT_ASSERT(!fits("f[abi:cxx11]()", "fa()"));
        CPPUNIT_ASSERT(!fits("[unknown]", "k"));
        const std::vector<std::string> names{"f(int, m<a, b>)", "operator<(a, b)", "operator,", "g"};
        CPPUNIT_ASSERT(names == split_symbol_list(R"(f(int, m<a\, b>),operator<(a, b),operator\,,g)"));
        CPPUNIT_ASSERT(split_symbol_list("f [shared with operator[](int), h and 2 more],g") ==
                       split_symbol_list("f,g"));
    }

    void each_item_that_matches_nothing_is_named() {
        assert_text(
            "nothing in the session matches 'event:branches'\nnothing in the session matches 'tgid:7'\n"
            "nothing in the session matches 'comm:x,y'\nno sampled function is named 'zzz*'\n",
            Machine().json(R"(-e zzz* event:branches,cpu-clock tgid:100,7 comm:worker,x\,y)", "message",
                           "warnings"));
    }

    void an_event_is_found_by_the_name_that_a_script_recorded_with() {
        Machine machine;
        CPPUNIT_ASSERT_EQUAL(125, machine.total("event:CPU_CLK_UNHALTED"));
        assert_contains(machine.opreport("event:cycles").errors, "showing cpu-clock in its place");
        machine.recording.events.push_back({"CPU_CLK_UNHALTED", "Cycles", "cycles", 1000});
        machine.add(machine.program, {.context = machine.server, .samples = 3}, 1);
        machine.save();
        CPPUNIT_ASSERT_EQUAL(3, machine.total("event:cycles"));
        CPPUNIT_ASSERT_EQUAL(3, machine.total("event:cpu_clk_unhalted"));
        assert_lacks(machine.opreport("event:cpu_clk_unhalted").errors, "in its place");
    }

    void a_filter_that_matches_nothing_suggests_what_would() {
        const Machine machine;
        assert_contains(machine.refusal("sever"), "Did you mean /usr/bin/server?");
        assert_contains(machine.refusal("--format=json /opt/sh"), "Did you mean /bin/sh?");
        assert_contains(machine.refusal("-i memcopy"), "the nearest is 'memcpy'");
        assert_contains(machine.refusal("tgid:7"), "--group-by=thread");
        assert_contains(machine.refusal("event:branches"), "event:cpu-clock");
        assert_text("no image in the session matches 'nginx'\n",
                    machine.json("server nginx", "message", "warnings"));
    }

    void a_malformed_specification_is_refused() {
        const Machine machine;
        assert_contains(machine.refusal("tid:main"), "'main' in tid:main is not a number");
        assert_contains(machine.refusal("image:"), "image: needs a value");
        assert_contains(machine.refusal("archive:"), "archive: takes one folder");
    }

    void cpus_can_be_asked_for_only_if_recorded() {
        Machine machine;
        assert_contains(machine.refusal("--group-by=cpu"),
                        "'opcontrol --separate=cpu' or 'operf --separate-cpu'");
        assert_contains(machine.refusal("cpu:0"), "--separate-cpu");
        machine.recording.separation.cpu = true;
        machine.add(machine.library, {.context = machine.shell, .cpu = 1, .samples = 3});
        machine.save();
        assert_text("4 null\n3 1\n", machine.json("--group-by=cpu sh", "samples cpu"));
        assert_text("no-cpu\n", machine.json("--group-by=cpu", "code", "warnings"));
        CPPUNIT_ASSERT_EQUAL(3, machine.total("cpu:1"));
        assert_contains(machine.opreport("cpu:0,1").errors, "no sample was taken on CPU 0");
    }

    void sessions_are_summed_once_each() {
        Machine machine;
        machine.add(machine.server, machine.program, 0, 1000);
        machine.save("old");
        CPPUNIT_ASSERT_EQUAL(1000, machine.total("session:old"));
        CPPUNIT_ASSERT_EQUAL(1125, machine.total("session:old,current,./oprofile_data/samples/old"));
        CPPUNIT_ASSERT_EQUAL(125, machine.total("session:old,current session-exclude:old"));
        assert_contains(machine.refusal("session-exclude:current"), "leaves no session");
        assert_contains(machine.refusal("session:odl"), "are: current, old.");
    }

    void the_session_directory_may_be_any_folder_near_it() {
        Machine machine;
        machine.add(machine.server, machine.program, 0, 1000);
        machine.save("old");
        for (const char* folder :
             {".", "oprofile_data", "oprofile_data/samples/", "oprofile_data/samples/current/"}) {
            CPPUNIT_ASSERT_EQUAL(125, machine.total(std::string("--session-dir=") + folder));
        }
        assert_text("serve(int)\n", machine.json("-l --session-dir=oprofile_data/samples/old", "symbol"));
        assert_contains(machine.opreport("").errors,
                        "using the session directory " + machine / "oprofile_data");
        assert_text("", machine.opreport("--session-dir=oprofile_data").errors);
        const std::string errors = machine.refusal("--session-dir=elsewhere");
        assert_contains(errors, "no session in elsewhere/samples/current");
        assert_contains(errors, "--session-dir=DIR");
    }
};
REGISTER_SUITE(SelectionTest);

}  // namespace
}  // namespace op::test
