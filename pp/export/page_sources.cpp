#include "pp/export/page_sources.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"
#include "pp/source/source_reader.h"
#include "pp/source/source_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace op {
namespace {

constexpr std::uint32_t lines_before = 2;
constexpr std::uint32_t lines_after = 8;
constexpr std::uint32_t max_gap = 200;  ///< Between two lines of a function that have samples.
constexpr std::size_t max_line_length = 1000;
constexpr std::size_t max_bytes = std::size_t{16} << 20U;

using LinesByFunction = std::map<FunctionId, std::set<std::uint32_t>>;

struct FileNeeds {
    std::uint64_t weight = 0;
    std::map<ImageId, LinesByFunction> lines;
};

/// Hottest first.
std::vector<std::pair<TextId, FileNeeds>> needs_of(const PageStacks& page) {
    std::map<TextId, FileNeeds> needs;
    for (const PageFrame& frame : page.frames) {
        const PageFunction& function = page.functions[frame.function];
        for (const Line& line : {frame.line, function.entry}) {
            needs[line.file].lines[function.image][frame.function].insert(line.number);
        }
    }
    for (const auto& [key, count] : page.stacks) {
        needs[page.frames[page.calls[key.innermost].frame].line.file].weight += count.weight;
    }
    needs.erase(TextId::none);
    std::vector<std::pair<TextId, FileNeeds>> in_order(needs.begin(), needs.end());
    std::ranges::stable_sort(in_order, std::greater(), [](const auto& file) { return file.second.weight; });
    return in_order;
}

std::map<std::uint32_t, std::string> take_lines(std::string_view text, const LinesByFunction& needed) {
    const std::vector<std::string_view> all = split_lines(text);
    std::map<std::uint32_t, std::string> taken;
    for (const auto& [function, numbers] : needed) {
        std::size_t next = 0;
        for (const std::size_t number : numbers) {
            if (next == 0 || number > next + max_gap) {
                next = number > lines_before ? number - lines_before : 1;
            }
            for (; next <= std::min(number + lines_after, all.size()); ++next) {
                const std::string_view line = all[next - 1];
                taken[static_cast<std::uint32_t>(next)] =
                    escape_source_line(line.substr(0, max_line_length), true) +
                    (line.size() > max_line_length ? "..." : "");
            }
        }
    }
    return taken;
}

}  // namespace

std::vector<PageSource> page_sources_of(const Profile& profile, const PageStacks& page,
                                        const SourceSearch* search) {
    std::vector<PageSource> sources(1);
    std::size_t bytes = 0;
    std::vector<std::string> refusals;
    for (const auto& [file, needs] : needs_of(page)) {
        PageSource& source = sources.emplace_back(PageSource{file});
        if (profile.session.fleet) {
            source.problem = "Sources are not sent to a fleet. Make the page on one of its hosts.";
            continue;
        }
        if (search == nullptr || bytes > max_bytes) {
            source.problem = search != nullptr
                                 ? "The page holds only so much source, hottest first. Use opannotate."
                                 : "This page was made with --no-source.";
            continue;
        }
        const FoundSource found = find_source(profile.texts[file], *search);
        // Check each image separately, so that one cannot expose lines of a file that only another may read.
        for (const auto& [image, lines] : needs.lines) {
            const SourceContent content = read_source(found, {source_use(profile, image, file)});
            source.problem = source.problem.empty() ? content.problem : source.problem;
            source.lines.merge(take_lines(content.text.value_or(""), lines));
            if (content.is_refused) {
                refusals.push_back(content.problem);
            }
        }
        for (const auto& [number, line] : source.lines) {
            bytes += line.size();
        }
    }
    if (!refusals.empty()) {
        notice(fmt::format("warning: {}{}", refusals.front(),
                           refusals.size() > 1 ? fmt::format("\nThe page lacks {} more for such reasons.",
                                                             refusals.size() - 1)
                                               : ""));
    }
    return sources;
}

}  // namespace op
