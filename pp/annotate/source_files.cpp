#include "pp/annotate/source_files.h"

#include "libop/base/error.h"
#include "pp/annotate/omissions.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace op {
namespace {

/// Two recorded paths that lead to one file share its entry.
class FileIndex {
public:
    FileIndex(const Profile& profile, const SourceSearch& search)
        : texts_(&profile.texts), search_(&search), by_text_(profile.texts.id_limit()) {}

    SourceFile& operator[](TextId recorded) {
        SourceFile*& file = by_text_[number_of(recorded)];
        if (file == nullptr) {
            const std::string& name = (*texts_)[recorded];
            const auto [path, with_links] = find_source(name, *search_);
            file = &by_path_.try_emplace(path, SourceFile{name, path, with_links}).first->second;
        }
        return *file;
    }

    std::vector<SourceFile> take_sampled() {
        std::vector<SourceFile> files;
        for (auto& [path, file] : by_path_) {
            if (!file.total.empty()) {
                files.push_back(std::move(file));
            }
        }
        return files;
    }

private:
    const TextTable* texts_;
    const SourceSearch* search_;
    std::vector<SourceFile*> by_text_;
    std::map<std::string, SourceFile> by_path_;
};

void add_use(SourceFile& file, const Profile& profile, const Place& place) {
    const SourceUse use = source_use(profile, place.image, place.line.file);
    if (std::ranges::find(file.uses, use) == file.uses.end()) {
        file.uses.push_back(use);
    }
}

}  // namespace

std::vector<SourceFile> source_files(const Profile& profile, const SourceSearch& search) {
    FileIndex index(profile, search);
    for (const Entry& entry : profile.entries) {
        const auto add_to = [&](Counts& counts) {
            counts.resize(profile.columns.size());
            counts[entry.column] += entry.count;
        };
        const Place& place = profile.places[entry.place];
        if (place.line.file != TextId::none) {
            SourceFile& file = index[place.line.file];
            add_to(file.total);
            add_to(file.lines[place.line.number].counts);
            add_use(file, profile, place);
        }
        if (const Line& opening = profile.functions[place.function].entry; opening.file != TextId::none) {
            add_to(index[opening.file].lines[opening.number].functions[place.function]);
        }
    }
    std::vector<SourceFile> files = index.take_sampled();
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
