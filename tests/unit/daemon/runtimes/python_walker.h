// Runs the kernel's walk of Python's frames over a string, whose offsets are the addresses.
#pragma once

#include "module/opkin_python.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace op::test {

struct PythonWalk {
    std::vector<opkin_python_frame> frames;
    std::uint32_t flags = 0;
    std::vector<std::string> code;  ///< The records that it sent.
};

class PythonWalker {
public:
    explicit PythonWalker(const opkin_python& layout) : layout_(layout) {}

    PythonWalk walk(std::string_view memory, std::uint64_t thread_pointer);

private:
    opkin_python layout_;
    std::unique_ptr<opkin_python_memo> memo_ = std::make_unique<opkin_python_memo>();
};

}  // namespace op::test
