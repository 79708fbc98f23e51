#include "pp/annotate/source_files.h"

#include "libop/base/text.h"
#include "libop/base/tool.h"

#include <fmt/core.h>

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
            const std::string path = find_source(name, *search_).value_or(name);
            file = &by_path_.try_emplace(path, SourceFile{name, path}).first->second;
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

void note_image(SourceFile& file, const Session& session, ImageId image) {
    const Nanoseconds built = session.images[image].stamp.modified;
    if (built != 0 &&
        (file.oldest_image == ImageId::none || built < session.images[file.oldest_image].stamp.modified)) {
        file.oldest_image = image;
    }
}

/// The costliest few, as "PATH (12), PATH (3) and 4 more".
std::string list_images(const Profile& profile, const std::map<TextId, std::uint64_t>& samples) {
    constexpr std::size_t most = 5;
    std::vector<std::pair<TextId, std::uint64_t>> images(samples.begin(), samples.end());
    std::ranges::stable_sort(images, std::greater{}, &std::pair<TextId, std::uint64_t>::second);
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(most, images.size()); ++i) {
        names.push_back(fmt::format("{} ({})", printable(profile.texts[images[i].first]), images[i].second));
    }
    return join(names, ", ") +
           (images.size() > most ? fmt::format(" and {} more", images.size() - most) : "");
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
            note_image(file, profile.session, place.image);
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
    std::map<TextId, std::uint64_t> by_image;
    std::uint64_t without = 0;
    for (const Entry& entry : profile.entries) {
        if (const Place& place = profile.places[entry.place]; place.line.file == TextId::none) {
            by_image[profile.image_paths[place.image]] += entry.count.samples;
            without += entry.count.samples;
        }
    }
    const std::uint64_t all = profile.total().samples;
    if (without == all) {
        throw Error(
            fmt::format("no debug data gives a source line for any of the {} samples, which are in {}", all,
                        list_images(profile, by_image)),
            "Build with -g and record again, or install the debug package (NAME-dbgsym or NAME-dbg).");
    }
    if (without > 0) {
        notice(
            fmt::format("{} of the {} samples ({:.1f}%) have no line data and are not shown; they are in {}",
                        without, all, 100 * static_cast<double>(without) / static_cast<double>(all),
                        list_images(profile, by_image)));
    }
}

}  // namespace op
