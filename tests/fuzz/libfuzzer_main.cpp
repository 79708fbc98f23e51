// libFuzzer's entry points. It passes over arguments that start with two dashes, such as --target=NAME.
#include "tests/fuzz/message_mutator.h"
#include "tests/fuzz/target.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace {

const op::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    unsetenv("DEBUGINFOD_URLS");
    for (const std::string_view argument : std::span(*arguments, static_cast<std::size_t>(*count))) {
        for (const auto& [name, target] : op::fuzz::targets()) {
            chosen = argument == "--target=" + name ? target : chosen;
        }
    }
    if (chosen == nullptr) {
        std::fputs("Give --target=NAME, with the name of a folder in tests/fuzz/corpus.\n", stderr);
        std::exit(1);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
    chosen->function({reinterpret_cast<const char*>(bytes), size});
    return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t room,
                                               unsigned seed) {
    std::minstd_rand random(seed);
    if (chosen->form != op::fuzz::Form::blocks || random() % 4 == 0) {
        return LLVMFuzzerMutate(bytes, size, room);
    }
    const op::fuzz::Parts parts({reinterpret_cast<const char*>(bytes), size});
    const std::size_t changed = random() % parts.size();
    std::string output;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::string_view head = parts[i].substr(0, op::fuzz::block_head_size);
        const std::string_view payload = parts[i].substr(head.size());
        output.append(i == 0 ? "" : op::fuzz::Parts::separator).append(head);
        output += i == changed ? op::fuzz::mutate_message(payload, random) : std::string(payload);
    }
    output.resize(std::min(output.size(), room));
    std::ranges::copy(output, bytes);
    return output.size();
}
