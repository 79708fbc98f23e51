#include "pp/export/page_sources.h"

#include "libop/base/text.h"
#include "pp/source/source_reader.h"
#include "pp/source/source_text.h"

#include <algorithm>
#include <set>

namespace op {
namespace {

constexpr std::uint32_t lines_before = 2;
constexpr std::uint32_t lines_after = 8;
constexpr std::uint32_t longest_gap = 200;  ///< Between two lines of a function that have samples.
constexpr std::size_t longest_line = 1000;
constexpr std::size_t most_bytes = std::size_t{16} << 20U;

struct FileNeeds {
    std::uint64_t weight = 0;
    std::map<FunctionId, std::set<std::uint32_t>> lines;
    std::set<ImageId> images;
};

/// Hottest first.
std::vector<std::pair<TextId, FileNeeds>> needs_of(const PageStacks& page) {
    std::map<TextId, FileNeeds> needs;
    for (const PageFrame& frame : page.frames) {
        const PageFunction& function = page.functions[frame.function];
        for (const Line& line : {frame.line, function.entry}) {
            needs[line.file].lines[frame.function].insert(line.number);
            needs[line.file].images.insert(function.image);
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

std::map<std::uint32_t, std::string> take_lines(std::string_view text, const FileNeeds& needs) {
    const std::vector<std::string_view> all = source_lines(text);
    std::map<std::uint32_t, std::string> taken;
    for (const auto& [function, numbers] : needs.lines) {
        std::size_t next = 0;
        for (const std::size_t number : numbers) {
            if (next == 0 || number > next + longest_gap) {
                next = number > lines_before ? number - lines_before : 1;
            }
            for (; next <= std::min(number + lines_after, all.size()); ++next) {
                const std::string_view line = all[next - 1];
                taken[static_cast<std::uint32_t>(next)] =
                    harmless_source(line.substr(0, longest_line), true) +
                    (line.size() > longest_line ? "..." : "");
            }
        }
    }
    return taken;
}

}  // namespace

std::vector<PageSource> page_sources_of(const Profile& profile, const PageStacks& page,
                                        const SourceSearch* search) {
    std::vector<PageSource> sources;
    std::size_t bytes = 0;
    for (const auto& [file, needs] : needs_of(page)) {
        PageSource& source = sources.emplace_back(PageSource{file});
        if (search == nullptr || bytes > most_bytes) {
            source.problem = search != nullptr
                                 ? "The page holds only so much source, hottest first. Use opannotate."
                                 : "This page was made with --no-source.";
            continue;
        }
        std::vector<SourceUse> uses;
        uses.reserve(needs.images.size());
        for (const ImageId image : needs.images) {
            uses.push_back(source_use(profile, image, file));
        }
        const std::string& recorded = profile.texts[file];
        const SourceContent content = read_source(find_source(recorded, *search).value_or(recorded), uses);
        source.problem = content.problem;
        source.lines = take_lines(content.text.value_or(""), needs);
        for (const auto& [number, line] : source.lines) {
            bytes += line.size();
        }
    }
    return sources;
}

}  // namespace op
