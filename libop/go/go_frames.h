// What unwinding needs of Go's table, copied out of it. That is a small part.
#pragma once

#include "libop/go/go_table.h"

namespace op {

class GoFrames {
public:
    /// What a function does with the stack, beyond its frame.
    enum class Role : std::uint8_t {
        plain,
        outermost,
        injected,  ///< A signal's handler makes it seem that the interrupted code has called it.
        writes_stack_pointer,
        calls_on_system_stack,  ///< And returns to the goroutine.
        grows_stack,
        enters_scheduler,  ///< What it calls works for no goroutine.
    };

    struct Function : ElfRange {
        ElfAddress enclosing;  ///< For a closure in the runtime: the function that it is written in.
        std::uint32_t sizes_start = 0;
        std::uint32_t sizes_length = 0;
        Role role = Role::plain;
    };

    explicit GoFrames(const GoTable& table);

    /// Null outside Go's code.
    [[nodiscard]] const Function* find(ElfAddress address) const {
        return find_covering<Function>(functions_, address);
    }
    /// The bytes between the stack pointer and the return address.
    [[nodiscard]] std::optional<std::uint32_t> frame_size(const Function& function, ElfAddress address) const;
    [[nodiscard]] std::size_t bytes_held() const {
        return sizes_.size() + functions_.size() * sizeof(Function);
    }

private:
    std::vector<Function> functions_;
    std::string sizes_;
    unsigned instruction_size_ = 1;
};

}  // namespace op
