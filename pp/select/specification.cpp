#include "pp/select/specification.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "pp/select/time_selection.h"
#include "pp/select/typed_time.h"

#include <fmt/format.h>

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
    Tag{.prefix = "host:", .texts = &Specification::hosts},
    Tag{.prefix = "host-exclude:", .texts = &Specification::excluded_hosts},
    Tag{.prefix = "label:", .texts = &Specification::labels},
    Tag{.prefix = "label-exclude:", .texts = &Specification::excluded_labels},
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
        if (tag.prefix.starts_with("label") &&
            (item.starts_with('=') || item.find('=') == std::string::npos)) {
            throw Error(fmt::format("'{}' in {} is not KEY=VALUE", item, word),
                        "Give each item its key: label:version=1.4,version=1.5");
        }
        if (tag.texts != nullptr) {
            (specification.*tag.texts).push_back(item);
        } else {
            (specification.*tag.numbers).push_back(number_in(word, item));
        }
    }
}

void set_archive(Specification& specification, const std::string& directory) {
    if (directory.empty() || !specification.archive.empty()) {
        throw Error("archive: takes one folder", "Give it once, after the colon, with no space.");
    }
    specification.archive = directory;
}

void set_fleet(Specification& specification, const std::string& url) {
    if (url.empty() || !specification.fleet.empty()) {
        throw Error("fleet: takes one URL", "Give it once, after the colon: fleet:http://localhost:8123");
    }
    specification.fleet = url;
}

constexpr std::string_view time_tag = "time:";

void add_times(Specification& specification, std::string_view text) {
    if (trim(text).empty()) {
        throw Error("time: needs a value", "Put it after the colon, with no space: time:-10m..");
    }
    std::ranges::move(split_time_spans(text), std::back_inserter(specification.times));
}

/// Without quotes, a shell splits "time:2026-12-25 03:12" in two.
bool continues_with_clock(std::string_view span, std::string_view next) {
    const std::size_t dots = span.rfind("..");
    const std::optional<TypedTime> last =
        parse_typed_time(span.substr(dots == std::string_view::npos ? 0 : dots + 2), 0);
    const std::optional<TypedTime> clock = parse_typed_time(next.substr(0, next.find("..")), 0);
    return last && last->is_whole_day && clock && clock->lacks_date();
}

bool is_brace(const std::string& word) {
    return word == "{" || word == "}" || word == "{}";
}

bool starts_with_attached_brace(std::string_view word) {
    return word.starts_with('{') &&
           (word.starts_with("{./") || word.starts_with("{/") || word.starts_with("{archive:") ||
            word.starts_with("{time:") || word.starts_with("{fleet:") ||
            std::ranges::any_of(tags,
                                [&](const Tag& tag) { return word.substr(1).starts_with(tag.prefix); }));
}

Error bad_braces(const std::string& cause) {
    return Error(cause,
                 "Write COMMON { OLD } { NEW }, with each brace a word of its own: "
                 "opreport -l { session:previous } { }");
}

void add_name(Specification& specification, const std::string& word) {
    if (is_brace(word)) {
        throw Error("braces ask for a differential report, which only opreport makes",
                    "Choose one profile, as with session:NAME.");
    }
    if (word.empty()) {
        throw Error("an empty word is not a profile specification", "Give an image's path, or leave it out.");
    }
    specification.names.push_back(word);
}

/// Each item is matched against every task or image.
void check_size(const std::vector<std::string>& words) {
    constexpr std::size_t max_items = 10'000;
    constexpr std::size_t max_word_size = 65536;
    std::size_t items = 0;
    for (const std::string& word : words) {
        if (word.size() > max_word_size) {
            throw Error(
                fmt::format("a word of the specification is longer than {} KiB", max_word_size >> 10U),
                "Give a long list as several words, each with its tag.");
        }
        items += 1 + static_cast<std::size_t>(std::ranges::count(word, ','));
    }
    if (items > max_items) {
        throw Error(fmt::format("the specification has {} items, and may have {}", items, max_items),
                    "Choose many at once, with a pattern, subtree: or cgroup:.");
    }
}

}  // namespace

Specification parse_specification(const std::vector<std::string>& words) {
    std::ranges::for_each(words, refuse_credentials);
    check_size(words);
    Specification specification{.text = join(words, " ")};
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string& word = words[i];
        const auto* tag =
            std::ranges::find_if(tags, [&](const Tag& known) { return word.starts_with(known.prefix); });
        if (tag != tags.end()) {
            add_tagged(specification, *tag, word);
        } else if (word.starts_with(time_tag)) {
            std::string span = word.substr(time_tag.size());
            while (i + 1 < words.size() && continues_with_clock(span, words[i + 1])) {
                span += " " + words[++i];
            }
            add_times(specification, span);
        } else if (word.starts_with("archive:")) {
            set_archive(specification, word.substr(word.find(':') + 1));
        } else if (word.starts_with("fleet:")) {
            set_fleet(specification, word.substr(word.find(':') + 1));
        } else {
            add_name(specification, word);
        }
    }
    return specification;
}

bool chooses_hosts(std::string_view word) {
    return word.starts_with("host:") || word.starts_with("host-exclude:") || word.starts_with("label:") ||
           word.starts_with("label-exclude:");
}

void refuse_credentials(std::string_view word) {
    if ((word.starts_with("fleet:") || word.find("://") != std::string_view::npos) &&
        word.find_first_of("@?#") != std::string_view::npos) {
        throw Error(
            "a server's URL may not have a user, a password or parameters, since all users can see it",
            "Put USER:PASSWORD in a file that OPKIN_FLEET_CREDENTIALS names, or set OPKIN_FLEET_USER and "
            "OPKIN_FLEET_PASSWORD.");
    }
}

std::optional<SpecificationPair> parse_braces(const std::vector<std::string>& words) {
    std::ranges::for_each(words, refuse_credentials);
    std::vector<std::string> common;
    std::vector<std::vector<std::string>> sides;
    bool open = false;
    for (const std::string& word : words) {
        if (starts_with_attached_brace(word)) {
            throw bad_braces(fmt::format("'{}' needs a space after its brace", word));
        }
        if (!is_brace(word)) {
            (open ? sides.back() : common).push_back(word);
            continue;
        }
        if (open != (word == "}")) {
            throw bad_braces(open ? "a '{' comes before the last one was closed" : "a '}' has no '{'");
        }
        open = word == "{";
        sides.resize(sides.size() + (word == "}" ? 0 : 1));
    }
    if (sides.empty()) {
        return std::nullopt;
    }
    if (open || sides.size() != 2) {
        throw bad_braces(open ? "a '{' has no '}'" : "a differential report needs two pairs of braces");
    }
    if (sides.front().empty()) {
        throw bad_braces("the first pair of braces, for the old profile, is empty");
    }
    for (std::vector<std::string>& side : sides) {
        side.insert(side.begin(), common.begin(), common.end());
    }
    return SpecificationPair{parse_specification(sides.front()), parse_specification(sides.back())};
}

}  // namespace op
