// A fuzz target gives any bytes to a parser, and checks what must hold of the result whatever they were.
//
// The same functions are linked into the libFuzzer program and into the unit tests, which replay corpus/.
#pragma once

#include "libop/base/error.h"
#include "libop/base/unique_fd.h"

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace op::fuzz {

enum class Form : std::uint8_t {
    bytes,
    blocks,  ///< Parts, each a byte for a block's kind, one for its recording, and its payload.
};
inline constexpr std::size_t block_head_size = 2;

/// Define one at namespace scope. Its name is also that of its folder in corpus/.
struct Target {
    using Function = void (*)(std::string_view input);

    Target(const std::string& name, Function run, Form input_form = Form::bytes);

    Function function;
    Form form;
};

[[nodiscard]] const std::map<std::string, const Target*>& targets();

/// `unit-tests --replay`: runs a target on each file that follows its name, or lists the targets.
[[nodiscard]] int replay(const std::vector<std::string>& arguments);

/// Aborts unless it holds.
void require(bool holds, std::string_view claim);

/// False if `parse` refused its input, which it must do with an Error that has a cause and a cure.
bool accepts(const std::function<void()>& parse);

/// Splits an input into at least `least` parts. Each has an allocation of its own, so that
/// ASan sees a read past its end.
class Parts {
public:
    static constexpr std::string_view separator = "\n--\n";

    explicit Parts(std::string_view input, std::size_t least = 1);

    [[nodiscard]] std::size_t size() const { return parts_.size(); }
    [[nodiscard]] std::string_view operator[](std::size_t index) const {
        return {parts_.at(index).data(), parts_.at(index).size()};
    }

private:
    std::vector<std::vector<char>> parts_;
};

[[nodiscard]] UniqueFd file_in_memory(std::string_view bytes);

}  // namespace op::fuzz
