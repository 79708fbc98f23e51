#include "pp/query/specification.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

struct Tag {
    std::string_view prefix;
    std::vector<std::string> Specification::* texts = nullptr;
    std::vector<std::uint64_t> Specification::* numbers = nullptr;
    bool takes_all = false;
};

constexpr std::array tags{
    Tag{.prefix = "session:", .texts = &Specification::sessions},
    Tag{.prefix = "session-exclude:", .texts = &Specification::excluded_sessions},
    Tag{.prefix = "image:", .texts = &Specification::applications},
    Tag{.prefix = "lib-image:", .texts = &Specification::images},
    Tag{.prefix = "image-exclude:", .texts = &Specification::excluded_names},
    Tag{.prefix = "event:", .texts = &Specification::events, .takes_all = true},
    Tag{.prefix = "count:", .numbers = &Specification::counts, .takes_all = true},
    Tag{.prefix = "unit-mask:", .numbers = &Specification::unit_masks, .takes_all = true},
    Tag{.prefix = "tgid:", .numbers = &Specification::pids, .takes_all = true},
    Tag{.prefix = "tid:", .numbers = &Specification::tids, .takes_all = true},
    Tag{.prefix = "subtree:", .texts = &Specification::subtrees},
    Tag{.prefix = "comm:", .texts = &Specification::comms},
    Tag{.prefix = "cgroup:", .texts = &Specification::cgroups},
    Tag{.prefix = "cpu:", .numbers = &Specification::cpus, .takes_all = true},
};

std::uint64_t number_in(std::string_view word, const std::string& item) {
    const std::optional<std::uint64_t> number = parse_number(item, item.starts_with("0x") ? 16 : 10);
    if (!number) {
        throw Error(fmt::format("'{}' in {} is not a number", item, word),
                    "Give whole numbers with commas between them, or 'all'.");
    }
    return *number;
}

void add_tagged(Specification& specification, const Tag& tag, std::string_view word) {
    const std::vector<std::string> items = split_list(word.substr(tag.prefix.size()));
    if (items.empty()) {
        throw Error(fmt::format("{} needs a value", tag.prefix), "Put it after the colon, with no space.");
    }
    if (tag.takes_all && std::ranges::find(items, "all") != items.end()) {
        return;
    }
    for (const std::string& item : items) {
        if (tag.texts != nullptr) {
            (specification.*tag.texts).push_back(item);
        } else {
            (specification.*tag.numbers).push_back(number_in(word, item));
        }
    }
}

void add_name(Specification& specification, const std::string& word) {
    if (word == "{" || word == "}" || word == "{}" || word.starts_with("archive:")) {
        throw Error(fmt::format("'{}' is not supported in a profile specification", word),
                    "Choose one session with session:NAME or --session-dir=DIR.");
    }
    if (word.empty()) {
        throw Error("an empty word is not a profile specification", "Give an image's path, or leave it out.");
    }
    specification.names.push_back(word);
}

}  // namespace

Specification parse_specification(const std::vector<std::string>& words) {
    Specification specification{.text = join(words, " ")};
    for (const std::string& word : words) {
        const auto* tag =
            std::ranges::find_if(tags, [&](const Tag& known) { return word.starts_with(known.prefix); });
        if (tag != tags.end()) {
            add_tagged(specification, *tag, word);
        } else {
            add_name(specification, word);
        }
    }
    return specification;
}

}  // namespace op
