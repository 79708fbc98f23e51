#include "tests/fuzz/target.h"

#include "libop/base/file_io.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>

namespace op::fuzz {
namespace {

std::map<std::string, const Target*>& registry() {
    static std::map<std::string, const Target*> all;
    return all;
}

}  // namespace

Target::Target(const std::string& name, Function run, Form input_form) : function(run), form(input_form) {
    registry()[name] = this;
}

const std::map<std::string, const Target*>& targets() {
    return registry();
}

int replay(const std::vector<std::string>& arguments) {
    if (arguments.empty()) {
        for (const auto& [name, target] : targets()) {
            fmt::print("{}\n", name);
        }
    }
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        fmt::print(stderr, "{}\n", arguments[i]);
        const std::optional<std::string> input = read_file(arguments[i]);
        require(input && targets().contains(arguments[0]), "the target and the file exist");
        const std::vector<char> exact(input.value().begin(), input.value().end());
        targets().at(arguments[0])->function({exact.data(), exact.size()});
    }
    return 0;
}

void require(bool holds, std::string_view claim) {
    if (!holds) {
        fmt::print(stderr, "it is not true that {}\n", claim);
        std::abort();
    }
}

bool accepts(const std::function<void()>& parse) {
    try {
        parse();
        return true;
    } catch (const Error& error) {
        require(*error.what() != '\0' && !error.cure().empty(),
                fmt::format("this has a cause and a cure: {}", error.what()));
        return false;
    }
}

Parts::Parts(std::string_view input, std::size_t least) {
    for (std::size_t start = 0; start <= input.size();) {
        const std::string_view part = input.substr(start, input.find(separator, start) - start);
        parts_.emplace_back(part.begin(), part.end());
        start += part.size() + separator.size();
    }
    parts_.resize(std::max(parts_.size(), least));
}

UniqueFd file_in_memory(std::string_view bytes) {
    UniqueFd file{memfd_create("input", MFD_CLOEXEC)};
    write_all(file.get(), bytes, "the input");
    lseek(file.get(), 0, SEEK_SET);
    return file;
}

}  // namespace op::fuzz
