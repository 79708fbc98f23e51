// Usage: compare-unwinders PID SAMPLES
//
// Samples a running process, and unwinds each stack copy twice: with our unwinder and with libdw's.
// Prints how many agree, and any that do not.
#include "daemon/drivers/ring_pump.h"
#include "daemon/host/live_host.h"
#include "daemon/system/proc_scan.h"
#include "daemon/unwind/unwinder.h"

#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

namespace op {
namespace {

using Addresses = std::vector<std::uint64_t>;

class LibdwUnwinder {
public:
    explicit LibdwUnwinder(int pid) : pid_(pid), session_(dwfl_begin(&finders), dwfl_end) {
        dwfl_linux_proc_report(session_.get(), pid);
        dwfl_report_end(session_.get(), nullptr, nullptr);
        dwfl_attach_state(session_.get(), nullptr, pid, &thread_callbacks, this);
    }

    Addresses walk(const StackCopy& stack) {
        stack_ = &stack;
        Addresses addresses;
        dwfl_getthread_frames(session_.get(), pid_, add_frame, &addresses);
        return addresses;
    }

private:
    [[nodiscard]] unsigned word() const { return stack_->abi == UserAbi::x86_32 ? 4 : 8; }

    static int add_frame(Dwfl_Frame* frame, void* addresses) {
        Dwarf_Addr address = 0;
        bool is_exact = false;
        if (!dwfl_frame_pc(frame, &address, &is_exact)) {
            return DWARF_CB_ABORT;
        }
        static_cast<Addresses*>(addresses)->push_back(address - (is_exact ? 0 : 1));
        return DWARF_CB_OK;
    }

    static pid_t next_thread(Dwfl*, void* self, void** thread) {
        return std::exchange(*thread, self) == nullptr ? static_cast<LibdwUnwinder*>(self)->pid_ : 0;
    }

    static bool read_memory(Dwfl*, Dwarf_Addr address, Dwarf_Word* result, void* argument) {
        const auto& self = *static_cast<LibdwUnwinder*>(argument);
        const StackMemory memory{self.stack_->registers[reg::stack_pointer], self.stack_->user_bytes,
                                 self.word()};
        *result = memory.read(address).value_or(0);
        return memory.holds(address);
    }

    static bool set_registers(Dwfl_Thread* thread, void* argument) {
        const auto& self = *static_cast<LibdwUnwinder*>(argument);
        const UserRegisters& all = self.stack_->registers;
        const Addresses values = self.word() == 8 ? Addresses(all.begin(), all.end())
                                                  : Addresses{all[0], all[2], all[1], all[3], all[7],
                                                              all[6], all[4], all[5], all[16]};
        return dwfl_thread_state_registers(thread, 0, static_cast<unsigned>(values.size()), values.data());
    }

    static int no_debug_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                             GElf_Word, char**) {
        return -1;
    }

    static constexpr Dwfl_Callbacks finders{.find_elf = dwfl_linux_proc_find_elf,
                                            .find_debuginfo = no_debug_file};
    static constexpr Dwfl_Thread_Callbacks thread_callbacks{
        .next_thread = next_thread, .memory_read = read_memory, .set_initial_registers = set_registers};

    int pid_;
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
    const StackCopy* stack_ = nullptr;
};

/// SYSCALL leaves its return address in rcx.
bool is_in_system_call(std::uint32_t pid, const Sample& sample) {
    const UserRegisters& registers = sample.stack->registers;
    const std::uint64_t address = registers[reg::program_counter];
    if (sample.mode != CpuMode::kernel || sample.stack->abi != UserAbi::x86_64 || registers[2] != address) {
        return false;
    }
    std::string before(2, '\0');
    std::ifstream(fmt::format("/proc/{}/mem", pid))
        .seekg(static_cast<std::streamoff>(address - 2))
        .read(before.data(), 2);
    return before == "\x0f\x05";
}

void compare(std::uint32_t pid, std::size_t wanted) {
    RingPump pump(
        {.frequency = 4000, .driver = DriverChoice::perf, .stack_depth = whole_stacks},
        {.scope = Scope::processes, .list_tasks = [pid] { return std::vector{pid}; }, .pids = {pid}});
    LiveHost host(KernelSpace([](std::string_view) { return ""; }), std::nullopt);
    MappingSet code;
    for (Mapping& mapping : host.open_mappings(host.read_process(pid).value_or(ProcessSnapshot{}), false)) {
        code.add(std::move(mapping));
    }
    Unwinder ours(host);
    LibdwUnwinder theirs(static_cast<int>(pid));
    std::size_t compared = 0;
    std::size_t same = 0;
    std::size_t longer = 0;
    std::size_t frames_in_same = 0;
    pump.set_sampling(true);
    for (RecordBatch batch; compared < wanted; batch.clear()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        pump.take(batch);
        for (const Sample& sample :
             std::span(batch.samples).first(std::min(batch.samples.size(), wanted - compared))) {
            std::vector<UserFrame> frames;
            const WalkEnd end = ours.walk(sample, {&code}, SIZE_MAX, frames);
            Addresses found(frames.size());
            std::ranges::transform(frames, found.begin(), [](const UserFrame& frame) {
                return (frame.mapping->start + (frame.offset - frame.mapping->offset)).value;
            });
            Addresses expected = theirs.walk(*sample.stack);
            if (!expected.empty() && is_in_system_call(pid, sample)) {
                --expected.front();  // We name the instruction that made the call, as for any caller.
            }
            ++compared;
            if (found == expected) {
                ++same;
                frames_in_same += found.size();
            } else if (!end.cut &&
                       (end.guessed || std::ranges::mismatch(expected, found).in1 == expected.end())) {
                ++longer;  // Libdw gives up in epilogues, and takes frame pointers on trust.
            } else {
                fmt::print(stderr, "ours:  {:x}\nlibdw: {:x}\n", fmt::join(found, " "),
                           fmt::join(expected, " "));
            }
        }
    }
    fmt::print(R"({{"same": {}, "beyond_libdw": {}, "different": {}, "frames": {}}})", same, longer,
               compared - same - longer, frames_in_same);
}

}  // namespace
}  // namespace op

int main(int count, char** words) try {
    const std::vector<std::string> arguments(words, words + count);
    op::compare(static_cast<std::uint32_t>(std::stoul(arguments.at(1))), std::stoul(arguments.at(2)));
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
}
