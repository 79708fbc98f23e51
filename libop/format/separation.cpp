#include "libop/format/separation.h"

#include "libop/base/text.h"
#include "libop/cli/command_line.h"

namespace op {

Separation parse_separation(std::string_view list) {
    const std::vector<std::string> words{"none", "lib", "library", "kernel", "thread", "cpu", "all"};
    std::vector<std::string> items = split_list(list);
    if (items.empty()) {
        items.emplace_back();
    }
    Separation separation;
    for (const std::string& item : items) {
        const std::string& word = words[choice_argument("--separate", item, words)];
        const bool all = word == "all";
        if (word == "none") {
            separation = {};
        }
        separation.kernel |= all || word == "kernel";
        separation.library |= separation.kernel || word.starts_with("lib");
        separation.thread |= all || word == "thread";
        separation.cpu |= all || word == "cpu";
    }
    return separation;
}

std::string separation_words(const Separation& separation) {
    std::string words;
    words += separation.library ? " library" : "";
    words += separation.kernel ? " kernel" : "";
    words += separation.thread ? " thread" : "";
    words += separation.cpu ? " cpu" : "";
    return words.empty() ? "none" : words.substr(1);
}

}  // namespace op
