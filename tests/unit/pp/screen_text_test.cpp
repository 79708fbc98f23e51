#include "libop/base/text.h"
#include "pp/output/terminal.h"
#include "tests/unit/pp/sketch.h"

#include <fmt/format.h>

namespace op::test {
namespace {

/// 100 samples of a command in 2 s: 75 in its own code, and 25 in generated code.
struct Generating : Sketch {
    ContextId task = process("/bin/demo", 100);
    ImageId program = table_image("/bin/demo", {{{0x100}, 0x100, "heavy"}});
    ImageId generated = table_image(label, {});

    static constexpr const char* label = "anon (tgid:100 range:0x7f0000001000-0x7f0000001fff)";

    Generating() {
        recording.target = "./demo";
        window = {.length = 2 * second, .sampling_time = 2 * second};
        window.charged = CpuTime{100 * millisecond, 0};
        add(task, program, 0x100, 75);
        add(task, generated, 0, 25);
    }
};

std::string first_line_of(const std::string& text) {
    return text.substr(0, text.find('\n'));
}

class ScreenTextTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(ScreenTextTest);
    CPPUNIT_TEST(the_header_has_the_target_the_samples_and_the_time);
    CPPUNIT_TEST(each_kind_of_target_is_named);
    CPPUNIT_TEST(no_line_of_a_header_is_wider_than_the_terminal);
    CPPUNIT_TEST(generated_code_has_a_short_label_only_on_a_terminal);
    CPPUNIT_TEST(shortening_keeps_the_name_of_the_function);
    CPPUNIT_TEST(shortening_fits_any_room);
    CPPUNIT_TEST(rows_are_counted_as_a_terminal_fills_them);
    CPPUNIT_TEST(the_name_of_the_output_chooses_a_page_or_a_graph);
    CPPUNIT_TEST_SUITE_END();

    void the_header_has_the_target_the_samples_and_the_time() {
        Generating sketch;
        sketch.save();
        assert_text(
            "./demo: 100 samples, 2.00 s elapsed, 0.05 CPUs busy\n"
            "cpu-clock every 1 ms; Test CPU\n"
            "samples        %  image name  symbol name\n"
            "     75  75.0000  demo        heavy\n"
            "     25  25.0000  anon:100    anon:100\n",
            sketch.on_screen("-l"));
        assert_text("./demo: 75 of 100 samples, 2.00 s elapsed, 0.05 CPUs busy",
                    first_line_of(sketch.on_screen("-i heavy")));
        assert_text("CPU: Test CPU, speed 2445.4 MHz (estimated)", first_line_of(sketch.text("-l")));
    }

    void each_kind_of_target_is_named() {
        const auto named = [](Scope scope, const std::string& target) {
            Generating sketch;
            sketch.recording.scope = scope;
            sketch.recording.target = target;
            sketch.save();
            const std::string text = sketch.on_screen("");
            return text.substr(0, text.find(": 100 samples"));
        };
        assert_text("all of db1", named(Scope::machine, ""));
        assert_text("cgroup /web", named(Scope::cgroup, "/web"));
        assert_text("demo (pid 100)", named(Scope::processes, "pid 100"));
        assert_text("pid 100,200", named(Scope::processes, "pid 100,200"));
        assert_text("a\\x1b[2J", named(Scope::command, "a\x1b[2J"));
    }

    void no_line_of_a_header_is_wider_than_the_terminal() {
        Generating sketch;
        sketch.recording.target = "/" + std::string(200, 'd') + "/demo";
        sketch.recording.cpu_model = std::string(70, 'c');
        sketch.recording.sample_source = "software";
        sketch.save();
        for (const int columns : {50, 60, 80}) {
            for (const char* report :
                 {"", "-l", "--tree", "-l { session:current } { }", "--diff current current"}) {
                const std::string text = sketch.on_screen(report, static_cast<unsigned short>(columns));
                assert_contains(text, "/demo");
                assert_contains(text, "2.00 s");
                const std::string header =
                    text.substr(0, std::min(text.find("symbol name"), text.find("demo (100)")));
                for (const std::string_view line :
                     split(std::string_view(header).substr(0, header.rfind('\n')), '\n')) {
                    CPPUNIT_ASSERT_MESSAGE(text, std::ssize(line) <= columns);
                }
            }
        }
    }

    void generated_code_has_a_short_label_only_on_a_terminal() {
        Generating sketch;
        sketch.recording.stack_depth = 16;
        sketch.save();
        for (const std::string report :
             {"-n", "-l", "-c", "--inclusive", "--call-tree", "--diff current current -t0"}) {
            assert_contains(sketch.on_screen(report), "anon:100");
            assert_lacks(sketch.on_screen(report), "tgid");
            assert_contains(sketch.on_screen(report + " -f"), Generating::label);
            assert_contains(sketch.text(report), Generating::label);
        }
        assert_text("[heap]:7", brief_label("[heap] (tgid:7 range:0x1000-0x1fff)"));
        assert_text("a (tgid:7)", brief_label("a (tgid:7)"));
    }

    void shortening_keeps_the_name_of_the_function() {
        const std::string sort =
            "std::enable_if<true, unsigned long>::type const* store::detail::Table<int, long>::"
            "merge_runs<char const*>(char const*, unsigned long) const";
        assert_text(
            "store::detail::Table<int, long>::merge_runs<char const*>(char const*, unsigned long) const",
            shorten_symbol(sort, 100));
        assert_text("store::detail::Table<...>::merge_runs<...>(...) const", shorten_symbol(sort, 60));
        assert_text("store::detail::Table<...>::merge_runs<...>", shorten_symbol(sort, 45));
        assert_text("...detail::Table::merge_runs", shorten_symbol(sort, 30));
        assert_text("...Table::merge_runs", shorten_symbol(sort, 20));
        assert_text("merge_runs", shorten_symbol(sort, 12));
        const std::vector<std::pair<std::string, std::string>> in_28{
            {"(anonymous namespace)::Parser::read_value(int)", "(...)::Parser::read_value"},
            {"net::Server::run(int)::{lambda(Request const&)#1}::operator()(Request const&) const",
             "run...operator()"},
            {"text::LongNamedBuffer::operator std::string_view() const", "...operator std::string_view"},
            {"std::ostream& some_long_namespace::operator<< <char>(std::ostream&, char)", "...operator<<"},
            {"library::Widget::draw(int) [shared with library::Gadget::draw(int)]",
             "...Widget::draw [shared]"},
            {"library::Widget::draw(Canvas&) [clone .cold]", "...Widget::draw [clone]"},
            {"<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", "<...>::drop"},
            {"tokio::runtime::scheduler::worker::run::{{closure}}", "...worker::run::{{closure}}"},
            {"github.com/example/project/server.(*Conn).serve.func1", "...server.(...).serve.func1"},
            {"org.example.service.internal.ConnectionPool.acquire", "...ConnectionPool.acquire"},
            {"JS:*renderTemplate /srv/app/lib/views/page.js:12:3", "JS:*renderTemplate /sr...2:3"},
            {"update_all_the_statistics.constprop.0.isra.0", "update_all_the_statistics..."},
            {"/usr/lib/x86_64-linux-gnu/libcrypto.so.3", "...libcrypto.so.3"}};
        for (const auto& [name, expected] : in_28) {
            assert_text(expected, shorten_symbol(name, 28));
        }
    }

    void shortening_fits_any_room() {
        for (const std::string name : {"int a::b<c(d)>::operator()(e) const [shared with f]", "((((((((((",
                                       "::::....////", ")))>>> operator", "一二三::四五六(七八九) 十",
                                       "          ", " [clone .cold]", "a.b.c.1.2.3"}) {
            for (std::size_t room = 3; room < name.size(); ++room) {
                const std::string text = shorten_symbol(name, room);
                CPPUNIT_ASSERT_MESSAGE(fmt::format("{} in {}: {}", name, room, text),
                                       display_width(text) <= room && valid_utf8(text) == text);
            }
        }
    }

    void rows_are_counted_as_a_terminal_fills_them() {
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, rows_filled("\n0123456789\n", 10, 99));
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, rows_filled("\tabc\n", 10, 99));
        CPPUNIT_ASSERT_EQUAL(std::size_t{2}, rows_filled("一二三四五六\n", 10, 99));
        CPPUNIT_ASSERT_EQUAL(std::size_t{1}, rows_filled("\x1b[1;31m0123456789\x1b[0m\n", 10, 99));
    }

    void the_name_of_the_output_chooses_a_page_or_a_graph() {
        Generating sketch;
        sketch.save();
        const auto written = [&](const std::string& options, const std::string& name) {
            assert_text("", sketch.text(options + "-o " + name));
            return sketch.read(name);
        };
        assert_contains(written("", "a.html"), "<html");
        assert_contains(written("", "a.HTM"), "<html");
        assert_contains(written("", "a.svg"), "<svg ");
        assert_text(sketch.text(""), written("--format=text ", "b.html"));
        assert_text(sketch.text(""), written("", "b.xml"));
        assert_contains(written("-X ", "b.svg"), "<profile");
        assert_contains(sketch.refusal("--diff current current -o c.html"),
                        "The name c.html means --format=html");
        assert_contains(sketch.refusal("{ session:current } { } -o c.svg"),
                        "The name c.svg means --format=svg");
    }
};
REGISTER_SUITE(ScreenTextTest);

}  // namespace
}  // namespace op::test
