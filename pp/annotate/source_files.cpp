#include "pp/annotate/source_files.h"

#include "libop/base/error.h"
#include "pp/annotate/omissions.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {

std::vector<SourceFile> source_files(const Profile& profile, const SourceSearch& search) {
    std::map<std::string, SourceFile> by_path;  // Several recorded paths can lead to one file.
    std::vector<SourceFile*> by_text(profile.texts.id_limit());
    const auto file_of = [&](TextId recorded) -> SourceFile& {
        SourceFile*& file = by_text[number_of(recorded)];
        if (file == nullptr) {
            const std::string& name = profile.texts[recorded];
            const FoundSource found = find_source(name, search);
            file = &by_path.try_emplace(found.path, SourceFile{found, name}).first->second;
        }
        return *file;
    };
    for (const Entry& entry : profile.entries) {
        const auto add_to = [&](Counts& counts) {
            counts.resize(profile.columns.size());
            counts[entry.column] += entry.count;
        };
        const Place& place = profile.places[entry.place];
        if (place.line.file != TextId::none) {
            SourceFile& file = file_of(place.line.file);
            add_to(file.total);
            add_to(file.lines[place.line.number].counts);
            const SourceUse use = source_use(profile, place.image, place.line.file);
            if (std::ranges::find(file.uses, use) == file.uses.end()) {
                file.uses.push_back(use);
            }
        }
        if (const Line& opening = profile.functions[place.function].entry; opening.file != TextId::none) {
            add_to(file_of(opening.file).lines[opening.number].functions[place.function]);
        }
    }
    std::vector<SourceFile> files;
    for (auto& [path, file] : by_path) {
        if (!file.total.empty()) {
            files.push_back(std::move(file));
        }
    }
    std::ranges::stable_sort(files, [](const SourceFile& left, const SourceFile& right) {
        return std::is_gt(compare_cost(left.total, right.total));
    });
    return files;
}

void check_line_data(const Profile& profile) {
    OmittedSamples without(profile);
    for (const Entry& entry : profile.entries) {
        if (const Place& place = profile.places[entry.place]; place.line.file == TextId::none) {
            without.add(place.image, entry.count.samples);
        }
    }
    if (without.samples() == profile.total().samples) {
        throw Error(
            fmt::format("no debug data gives a source line for any of the {} samples, which are in {}",
                        without.samples(), without.images()),
            "Build with -g and record again, or install the debug package (NAME-dbgsym or NAME-dbg).\n"
            "--assembly needs no debug data.");
    }
    without.announce("have no line data");
}

}  // namespace op
