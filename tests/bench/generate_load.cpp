#include "tests/bench/generate_load.h"

#include "libop/base/text.h"
#include "tests/bench/generate_images.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace op {
namespace {

constexpr std::uint32_t most_linked = 9;
constexpr std::uint32_t most_running_functions = 2048;
constexpr std::uint32_t addresses_per_function = 16;
constexpr std::uint32_t paths_per_function = 4;
constexpr std::uint32_t paths_per_program = 4096;

/// Where in a program a sample lands. Each is a rank, with 0 the most common.
struct DrawnPlace {
    std::uint32_t path = 0;
    std::uint32_t image = 0;
    std::uint32_t function = 0;
    std::uint32_t address = 0;

    [[nodiscard]] std::uint32_t index() const {
        return ((path * most_linked + image) * most_running_functions + function) * addresses_per_function +
               address;
    }
};

/// What is due by the end of the first `done` of `all` steps.
std::uint64_t due(std::uint64_t total, std::uint64_t done, std::uint64_t all) {
    return total / all * done + total % all * done / all;
}

}  // namespace

MadeUpLoad::MadeUpLoad(const LoadShape& shape)
    : shape_(shape),
      random_(shape.images + 1000 * shape.service),
      programs_((shape.images + 3) / 4),
      row_of_place_(DrawnPlace{.path = paths_per_function}.index()) {
    for (std::uint32_t i = 0; i < shape.images; ++i) {
        function_counts_.push_back(
            static_cast<std::uint32_t>(4 * most_running_functions / std::pow(16, uniform())));
    }
    const auto programs = static_cast<std::uint32_t>(programs_.size());
    for (std::uint32_t i = 0; i < programs; ++i) {
        std::vector<std::uint32_t>& images = programs_[i].images;
        images.push_back(i);
        const auto link = [&](std::uint32_t library) {
            if (programs + library < shape.images && std::ranges::count(images, programs + library) == 0) {
                images.push_back(programs + library);
            }
        };
        for (std::uint32_t n = 0; n < 8; ++n) {
            link(n < 5 ? skewed(shape.images - programs) : 3 * i + n - 5);
        }
        programs_[i].paths.resize(shape.stacks ? paths_per_program : 0);
    }
    made_.rows.resize(shape.images);
}

std::string MadeUpLoad::path_of(std::uint32_t image) const {
    const std::string top =
        shape_.service != 0 ? fmt::format("/opt/service{}", shape_.service) : "/opt/generated";
    return image < programs_.size() ? fmt::format("{}/bin/program{}", top, image)
                                    : fmt::format("{}/lib/libpart{}.so", top, image);
}

double MadeUpLoad::uniform() {
    return static_cast<double>(random_() >> 11U) * 0x1p-53;
}

std::uint32_t MadeUpLoad::skewed(std::size_t count) {
    return static_cast<std::uint32_t>(std::pow(static_cast<double>(count + 1), uniform())) - 1;
}

void MadeUpLoad::start_task(TaskKind kind, const LiveTask& creator, LiveTask task, bool is_thread) {
    task.id = TaskId{++started_};
    task.process = is_thread ? creator.process : task.id;
    task.program = is_thread ? creator.program : task.program;
    const std::string executable = path_of(task.program);
    const std::string comm(base_name(executable));
    constexpr std::uint32_t first_pid = 1000;
    made_.journal.starts.push_back(
        {.id = task.id,
         .creator = creator.id,
         .process = task.process,
         .kind = kind,
         .pid = first_pid + number_of(task.process),
         .tid = first_pid + started_,
         .time = task.from,
         .comm = kind == TaskKind::fork ? std::string(base_name(path_of(creator.program))) : comm,
         .born = second + task.from});
    if (kind == TaskKind::fork) {
        made_.journal.execs.push_back({task.id, task.from, comm, executable});
    }
    made_.tables.contexts.push_back(
        {ContextId{started_}, task.id, executable, comm, "/system.slice/" + comm});
    live_.push_back(task);
}

void MadeUpLoad::start_services() {
    const std::uint64_t busy_cpus = shape_.samples / shape_.seconds / shape_.frequency + 1;
    service_threads_ =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(16 * busy_cpus, (shape_.tasks + 1) / 2));
    constexpr std::uint32_t threads_each = 8;
    for (std::uint32_t i = 0; i < service_threads_; ++i) {
        const bool is_thread = i % threads_each != 0;
        const LiveTask creator = i == 0 ? LiveTask{} : live_[is_thread ? i - i % threads_each : 0];
        start_task(TaskKind::existing, creator, {.program = skewed(programs_.size()), .to = UINT64_MAX},
                   is_thread);
    }
}

void MadeUpLoad::start_brief_tasks() {
    const std::uint64_t count =
        service_threads_ + due(shape_.tasks - service_threads_, seconds_ + 1, shape_.seconds) - started_;
    for (std::uint64_t i = 0; i < count; ++i) {
        const Nanoseconds from = seconds_ * second + due(second, i, count);
        const auto life = static_cast<Nanoseconds>(10.0 * millisecond * std::pow(1000, uniform()));
        const bool is_thread = random_() % 4 == 0;
        // Processes are also made by brief ones, as in a build.
        LiveTask creator = live_[random_() % live_.size()];
        if (is_thread || creator.to <= from) {
            creator = live_[random_() % service_threads_];
        }
        start_task(is_thread ? TaskKind::clone : TaskKind::fork, creator,
                   {.program = skewed(programs_.size()), .from = from, .to = from + life}, is_thread);
    }
}

FileOffset MadeUpLoad::offset_in(std::uint32_t image, std::uint32_t rank, std::uint32_t address) const {
    constexpr std::uint32_t prime = 7919;  // Scatters the busy functions.
    const std::uint32_t function = rank * prime % (function_counts_[image] / 4) * 4;
    return made_up_function_start(function) + (address * 37 + rank) % made_up_function_size;
}

StackId MadeUpLoad::path(Program& program, std::uint32_t number) {
    if (program.paths[number] == StackId::none) {
        const StackId caller =
            number == 0
                ? StackId::none
                : path(program, number - 1 - static_cast<std::uint32_t>(random_() % (number / 4 + 1)));
        const std::uint32_t image = program.images[skewed(program.images.size())];
        program.paths[number] = StackId{++frames_};
        made_.tables.frames.push_back(
            {program.paths[number], caller, ImageId{image + 1},
             offset_in(image, skewed(function_counts_[image] / 4), skewed(addresses_per_function))});
    }
    return program.paths[number];
}

/// Draws places until there are as many as the shape asks for. The other samples fall on those, by how often
/// each was drawn.
void MadeUpLoad::sample(const LiveTask& task, std::uint64_t samples) {
    Program& program = programs_[task.program];
    const auto wanted = std::min(
        samples,
        static_cast<std::uint64_t>(static_cast<double>(samples) / shape_.samples_per_row + uniform()));
    std::vector<DrawnPlace> places;
    std::vector<std::uint32_t> draws;
    while (places.empty() || (places.size() < wanted && draws.size() < 16 * wanted)) {
        DrawnPlace place{.path = shape_.stacks ? skewed(paths_per_function) : 0};
        if (program.images.size() > 1 && random_() % 3 == 0) {
            place.image = 1 + skewed(program.images.size() - 1);
        }
        place.function = skewed(function_counts_[program.images[place.image]] / 4);
        place.address = skewed(addresses_per_function);
        std::uint32_t& row = row_of_place_[place.index()];
        if (row == 0) {
            places.push_back(place);
            row = static_cast<std::uint32_t>(places.size());
        }
        draws.push_back(row - 1);
    }

    std::array<Nanoseconds, 8> periods{};
    std::ranges::generate(periods, [&] { return shape_.period() / 1000 * (940 + random_() % 121); });
    std::vector<std::pair<std::uint32_t, SampleRow>> rows;
    for (const DrawnPlace& place : places) {
        row_of_place_[place.index()] = 0;
        const std::uint32_t image = program.images[place.image];
        const StackId stack =
            shape_.stacks ? path(program, (place.index() / addresses_per_function * 1021 + place.path * 977) %
                                              paths_per_program)
                          : StackId::none;
        rows.push_back({image,
                        {ContextId{number_of(task.id)}, stack, no_cpu,
                         offset_in(image, place.function, place.address)}});
    }
    for (std::uint64_t i = 0; i < samples; ++i) {
        const std::uint64_t bits = random_();
        SampleRow& row = rows[i < rows.size() ? i : draws[(bits >> 32U) * draws.size() >> 32U]].second;
        ++row.samples;
        row.weight += periods.at(bits % periods.size());
    }
    std::ranges::sort(rows, {}, [](const auto& row) {
        return std::uint64_t{number_of(row.second.stack)} << 32U | row.second.offset.value;
    });
    for (const auto& [image, row] : rows) {
        made_.rows[image].push_back(row);
    }
}

void MadeUpLoad::share_out(std::uint64_t samples) {
    const Nanoseconds from = seconds_ * second;
    std::vector<double> shares;
    std::array<double, 2> sums{};  // Of the services, and of the brief tasks.
    for (std::size_t i = 0; i < live_.size(); ++i) {
        const bool is_brief = i >= service_threads_;
        shares.push_back(is_brief ? static_cast<double>(std::min(live_[i].to, from + second) -
                                                        std::max(live_[i].from, from))
                                  : 1 / static_cast<double>(i % 16 + 1));
        sums.at(is_brief ? 1 : 0) += shares.back();
    }
    const double each = static_cast<double>(samples) / (sums[1] == 0 ? 1 : 2);
    double reached = uniform();
    std::uint64_t given = 0;
    for (std::size_t i = 0; i < live_.size(); ++i) {
        reached += each * shares[i] / sums.at(i >= service_threads_ ? 1 : 0);
        const std::uint64_t upto =
            i + 1 == live_.size() ? samples : std::min(samples, static_cast<std::uint64_t>(reached));
        if (upto > given) {
            sample(live_[i], upto - given);
            given = upto;
        }
    }
}

const MadeUpSecond& MadeUpLoad::next_second() {
    made_.journal = {};
    made_.tables = {};
    for (std::vector<SampleRow>& rows : made_.rows) {
        rows.clear();
    }
    if (seconds_ == 0) {
        start_services();
    }
    if (seconds_ == 0 && shape_.host != 0) {
        for (Program& program : programs_) {
            for (std::uint32_t number = 0; number < program.paths.size(); ++number) {
                path(program, number);
            }
        }
        random_.seed(shape_.host);
    }
    start_brief_tasks();
    share_out(due(shape_.samples, seconds_ + 1, shape_.seconds) -
              due(shape_.samples, seconds_, shape_.seconds));
    ++seconds_;
    std::erase_if(live_, [&](const LiveTask& task) {
        const bool has_ended = task.to <= seconds_ * second;
        if (has_ended) {
            made_.journal.exits.push_back({task.id, task.to, 0});
        }
        return has_ended;
    });
    return made_;
}

}  // namespace op
