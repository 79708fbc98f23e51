// What people type: daemonrc, events and specifications.
#include "daemon/settings/daemonrc_text.h"
#include "daemon/settings/settings.h"
#include "libop/base/text.h"
#include "pp/select/path_pattern.h"
#include "pp/select/specification.h"
#include "pp/select/symbol_pattern.h"
#include "pp/select/time_selection.h"
#include "tests/fuzz/target.h"

namespace op::fuzz {
namespace {

void daemonrc(std::string_view input) {
    Settings settings;
    if (!accepts([&] { settings = parse_settings(input, "rc"); })) {
        return;
    }
    require(parse_settings(format_settings(settings), "rc") == settings, "stored settings read back");
    settings.session_dir += "/it's #2";
    settings.recorder.separation.cpu = !settings.recorder.separation.cpu;
    settings.recorder.capture.events.resize(
        std::min<std::size_t>(settings.recorder.capture.events.size(), 1));
    require(parse_settings(update_assignments(input, format_settings(settings)), "rc") == settings,
            "an updated file says what was wanted");
}

void event_spec(std::string_view input) {
    // No argument can hold a NUL.
    const std::string_view list = input.substr(0, input.find('\0'));
    std::vector<EventSpec> specs;
    accepts([&] { append_event_specs(list, specs); });
    accepts([&] { specs.push_back(parse_counted_event_spec(list)); });
    for (const EventSpec& spec : specs) {
        require(parse_event_spec(format_event_spec(spec)) == spec, "a formatted event reads back");
    }
}

/// A word a line.
void specification(std::string_view input) {
    const std::vector<std::string_view> lines = split(input.substr(0, input.find('\0')), '\n');
    const std::vector<std::string> words(lines.begin(), lines.end());
    accepts([&] {
        constexpr Nanoseconds now = 1'700'000'000 * second;
        for (const std::string& text : parse_specification(words).times) {
            const WallSpan span = resolve_time_span(text, {{now - 100'000 * second, now}}, now);
            require(span.from <= span.to, "a span does not end before it begins");
        }
    });
    accepts([&] { std::ignore = parse_braces(words); });
    if (words.empty()) {
        return;
    }
    std::ignore = matches_glob(words.front(), words.back());
    for (const std::string& name : split_symbol_list(words.front())) {
        const SymbolPattern pattern(name);
        require(pattern.matches({&name, 1}), "a pasted name matches itself");
        std::ignore = pattern.matches({&words.back(), 1});
    }
}

const Target daemonrc_target("daemonrc", daemonrc);
const Target event_spec_target("event-spec", event_spec);
const Target specification_target("specification", specification);

}  // namespace
}  // namespace op::fuzz
