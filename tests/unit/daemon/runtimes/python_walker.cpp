#include "tests/unit/daemon/runtimes/python_walker.h"

#include <algorithm>
#include <span>

/// Stands for the task that is read.
struct task_struct {  // NOLINT(readability-identifier-naming): the kernel's name.
    std::string_view memory;
    std::vector<std::string> sent;
};

namespace {

int opkin_read_user(const auto* reader, void* to, std::uint64_t from, std::size_t size) {
    const std::string_view memory = reader->task->memory;
    if (from > memory.size() || size > memory.size() - from) {
        return -1;
    }
    std::copy_n(memory.substr(from).begin(), size, static_cast<char*>(to));
    return 0;
}

int opkin_send_code(task_struct* task, const opkin_python_code* code, std::size_t size) {
    task->sent.emplace_back(reinterpret_cast<const char*>(code), size);
    return 0;
}

}  // namespace

// It is kernel C.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wpedantic"
#include "module/opkin_python_walk.h"
#pragma GCC diagnostic pop

namespace op::test {

PythonWalk PythonWalker::walk(std::string_view memory, std::uint64_t thread_pointer) {
    task_struct task{memory};
    const auto state = std::make_unique<opkin_python_walk>();
    const opkin_python_reader reader{&task, &layout_, memo_.get(), state.get()};
    opkin_start_python_walk(&reader, 1, thread_pointer);
    for (int steps = 0; steps < OPKIN_MAX_PYTHON_STEPS && opkin_step_python_walk(&reader) == 0; ++steps) {
    }
    const std::size_t count = opkin_end_python_walk(state.get()) != 0 ? state->stack.count : 0;
    const auto frames = std::span(state->stack.frames).first(count);
    return {{frames.begin(), frames.end()}, state->stack.flags, std::move(task.sent)};
}

}  // namespace op::test
