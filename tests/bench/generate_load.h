// A made-up machine under a steady load, a second at a time. It is modelled on interpreter.py at 4 kHz.
//
// "Skewed" is Zipf's law: the chance of the Nth most common is 1/N of that of the first.
//
// - A quarter of the images are programs. Each has three libraries of its own and five skewed ones, and
//   spends two thirds of its time in itself.
// - An image has 512 to 8,192 functions, of which a quarter run. The function is skewed, and so is the
//   address among 16 in it.
// - Half the time goes to services, which have 16 threads for each busy CPU and never end. The other tasks
//   live for 10 ms to 10 s. A quarter of them are threads of services, and the rest execute a skewed program.
// - Periods are redrawn as the recorder's are, so weights differ from row to row.
// - With stacks, a program has 4,096 call paths some 50 deep, and a function is reached by four.
#pragma once

#include "libop/format/journal.h"
#include "libop/format/sample_block.h"
#include "libop/format/tables.h"

#include <array>
#include <random>

namespace op {

struct LoadShape {
    std::uint64_t samples = 10'000'000;
    std::uint32_t tasks = 10'000;
    std::uint32_t images = 100;
    std::uint32_t seconds = 0;
    /// What interpreter.py has in a second of its own. Brief tasks get as many, though real ones have fewer.
    double samples_per_row = 2.2;
    bool stacks = false;
    std::uint32_t frequency = 4000;
    std::uint32_t start = 0;  ///< In seconds since 1970. 0 to end now.
    /// In a fleet, the hosts of one service have the same programs and call paths, and samples of their own.
    std::uint32_t service = 0;
    std::uint32_t host = 0;

    [[nodiscard]] Nanoseconds period() const { return second / frequency; }
};

struct MadeUpSecond {
    JournalPage journal;
    TablesPage tables;
    std::vector<std::vector<SampleRow>> rows;  ///< By image, from 0. Sorted, as the recorder's are.
};

/// The same shape always gives the same load.
class MadeUpLoad {
public:
    explicit MadeUpLoad(const LoadShape& shape);

    // Images count from 0 here, and from 1 in a session.
    [[nodiscard]] std::string path_of(std::uint32_t image) const;
    [[nodiscard]] std::uint32_t functions_in(std::uint32_t image) const { return function_counts_[image]; }

    /// Lasts until the next call.
    const MadeUpSecond& next_second();

private:
    struct Program {
        std::vector<std::uint32_t> images;  ///< Itself first.
        std::vector<StackId> paths;         ///< None until it is first sampled.
    };

    struct LiveTask {
        TaskId id{};  ///< Its context has the same number.
        TaskId process{};
        std::uint32_t program = 0;
        Nanoseconds from = 0;
        Nanoseconds to = 0;
    };

    double uniform();
    /// From 0 to `count` - 1.
    std::uint32_t skewed(std::size_t count);

    void start_task(TaskKind kind, const LiveTask& creator, LiveTask task, bool is_thread);
    void start_services();
    void start_brief_tasks();
    void share_out(std::uint64_t samples);
    void sample(const LiveTask& task, std::uint64_t samples);
    [[nodiscard]] FileOffset offset_in(std::uint32_t image, std::uint32_t rank, std::uint32_t address) const;
    StackId path(Program& program, std::uint32_t number);

    LoadShape shape_;
    std::mt19937_64 random_;
    std::vector<std::uint32_t> function_counts_;
    std::vector<Program> programs_;
    std::vector<LiveTask> live_;  ///< By id, and so the services' threads first.
    std::uint32_t service_threads_ = 0;
    std::uint32_t started_ = 0;
    std::uint32_t frames_ = 0;
    std::uint64_t seconds_ = 0;
    std::vector<std::uint32_t> row_of_place_;  ///< Within sample(): one more than a position, or 0.
    MadeUpSecond made_;
};

}  // namespace op
