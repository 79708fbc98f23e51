#include "daemon/runtimes/python/python.h"

#include "daemon/runtimes/python/python_build.h"
#include "daemon/runtimes/python/python_code.h"
#include "daemon/runtimes/python/python_groups.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <map>

namespace op {
namespace {

bool has_python_name(const MappedImage& image) {
    const std::string_view name = base_name(image.info.path);
    return name.starts_with("python") || name.starts_with("libpython") || name.starts_with("platform-python");
}

struct KnownBuild : PythonBuild {
    std::optional<std::vector<ElfRange>> shown;  ///< Read at its first sample, as that takes a while.
};

class PythonProcess;

/// What all Python processes share.
struct PythonState {
    Host* host = nullptr;
    std::vector<KernelPythons*> kernels;
    PythonCodeCache code;
    /// By OPKIN_PROGRAM_KEY. Forks share a key, as do runs without ASLR and two CPythons in one process. The
    /// kernel's side has the layout of the last.
    std::map<std::uint64_t, std::vector<const PythonProcess*>> watchers;
    RuntimeFunction unknown{.file = "[python]",
                            .hint =
                                "some Python functions are shown as [unknown]: their process had only just "
                                "been found, or its frames "
                                "were changing or could not be read"};
    // Reused for each sample.
    std::vector<PythonGroup> groups;
    std::vector<UserFrame> merged;

    void watch(std::uint64_t program, const opkin_python& python) const {
        for (KernelPythons* kernel : kernels) {
            kernel->watch(program, python);
        }
    }
};

class PythonProcess : public LanguageRuntime {
public:
    PythonProcess(PythonState& state, std::shared_ptr<KnownBuild> build, opkin_python layout,
                  const Mapping& mapping)
        : state_(&state),
          build_(std::move(build)),
          image_(mapping.image),
          python_(layout),
          was_running_(mapping.since == 0),
          is_whole_image_(has_python_name(*image_)),
          bias_(mapping.start.value + (build_->evaluator_offset - mapping.offset) -
                build_->evaluator.start.value) {
        python_.first_interpreter += bias_;
        python_.code_type += bias_;
    }

    ~PythonProcess() override {
        while (!programs_.empty()) {
            stop_watching_oldest();
        }
    }

    /// Tells the kernel's side of it. False if its exec has yet to finish. `is_running_code` if it is known
    /// to be the CPython that the process uses.
    bool watch(std::uint32_t pid, bool is_running_code = false) {
        constexpr std::size_t max_programs = 8;
        const std::optional<TaskStat> stat = state_->host->read_stat(pid);
        if (stat && stat->end_code != 0 && stat->start_stack != 0) {
            const std::uint64_t program = OPKIN_PROGRAM_KEY(stat->start_stack, stat->end_code);
            if (programs_.size() == max_programs) {
                stop_watching_oldest();
            }
            std::erase(programs_, program);
            programs_.push_back(program);
            pid_ = pid;
            started_ = was_running_ && started_ == 0 ? wall_time_of_start(*stat) : started_;
            std::vector<const PythonProcess*>& watchers = state_->watchers[program];
            std::erase(watchers, this);
            const bool is_second = !is_running_code && !watchers.empty() && watchers.back()->pid_ == pid;
            watchers.insert(is_second ? watchers.begin() : watchers.end(), this);
            state_->watch(program, watchers.back()->python_);
        }
        return !stat || stat->exited || stat->end_code != 0;
    }

    void interleave(const Sample& sample, std::vector<UserFrame>& frames, WalkEnd& end) override {
        if (is_for_another(frames, end)) {
            return;
        }
        // With -X perf, CPython has put a named frame of its own around each call of the evaluator.
        const auto evaluator =
            std::ranges::find_if(frames, [this](const UserFrame& frame) { return is_evaluator(frame); });
        if (evaluator != frames.end() && evaluator + 1 != frames.end() && evaluator[1].is_generated &&
            evaluator[1].function == nullptr) {
            return;
        }
        const StackCopy& stack = *sample.stack;
        std::vector<PythonGroup>& groups = state_->groups;
        group_python_frames(stack, static_cast<opkin_python_anchors>(python_.anchors), groups);
        // The evaluator's cold part has no known range. Frames that were read show that it is running.
        const auto host = evaluator == frames.end() && is_whole_image_ && !groups.empty()
                              ? std::ranges::find_if(frames, [this](const auto& one) { return is_own(one); })
                              : evaluator;
        const auto host_index = static_cast<std::size_t>(host - frames.begin());
        if (!groups.empty() && (stack.python_flags & OPKIN_PYTHON_BROKEN) == 0 && place(frames, end)) {
            if ((stack.python_flags & OPKIN_PYTHON_CUT) != 0) {
                frames.resize(groups.back().host + 1);
                end.cut = Counter::truncated_depth;
            }
            merge(frames);
        } else if (host_index < frames.size()) {
            frames.insert(frames.begin() + static_cast<std::ptrdiff_t>(host_index + 1),
                          frames[host_index].running(state_->unknown));
            watch_again(sample);
        } else {
            return;
        }
        hide_own_frames(std::span(frames).first(frames.size() - (end.cut ? 0 : 1)));
    }

private:
    void stop_watching_oldest() {
        const std::uint64_t program = programs_.front();
        programs_.erase(programs_.begin());
        std::vector<const PythonProcess*>& watchers = state_->watchers[program];
        std::erase(watchers, this);
        state_->watch(program, watchers.empty() ? opkin_python{} : watchers.back()->python_);
        if (watchers.empty()) {
            state_->watchers.erase(program);
        }
    }

    static Nanoseconds wall_time_of_start(const TaskStat& stat) {
        return wall_clock_now() - read_clock(CLOCK_BOOTTIME) + (stat.start_ticks + 1) * clock_tick();
    }

    [[nodiscard]] bool is_own(const UserFrame& frame) const {
        return frame.mapping->image->identity == image_->identity;
    }

    /// Whether the frames are those of another CPython in the same process. A truncated stack may not say.
    [[nodiscard]] bool is_for_another(std::span<const UserFrame> frames, const WalkEnd& end) const {
        const auto is_merged = [](const UserFrame& frame) {
            return frame.function != nullptr && !frame.is_generated;
        };
        return std::ranges::any_of(frames, is_merged) ||
               (!end.cut && std::ranges::none_of(frames, [this](const auto& one) { return is_own(one); }));
    }

    /// Its key may have been read too early, or may have changed. A parent that has gone leaves the turn to
    /// its fork.
    void watch_again(const Sample& sample) {
        if (sample.stack->python_frames.empty() && sample.time >= next_try_ &&
            state_->host->read_stat(sample.task.pid)) {
            next_try_ = sample.time + second;
            watch(sample.task.pid, true);
        }
    }

    [[nodiscard]] ElfAddress address_of(const UserFrame& frame) const { return {frame.site.value - bias_}; }

    [[nodiscard]] bool is_evaluator(const UserFrame& frame) const {
        return frame.function == nullptr && covers(build_->evaluator, address_of(frame));
    }

    bool place(std::vector<UserFrame>& frames, WalkEnd& end) const {
        std::vector<PythonGroup>& groups = state_->groups;
        // Each subinterpreter has a list of its own.
        const auto depth_of = [](const PythonGroup& group) { return group.anchor - 1; };
        if (!std::ranges::is_sorted(groups, {}, depth_of)) {
            std::ranges::stable_sort(groups, {}, depth_of);
        }
        return place_python_groups(groups, frames, end,
                                   [this](const UserFrame& frame) { return is_evaluator(frame); });
    }

    /// Each group goes just outside its host, so that the innermost frame is still where the sample fell.
    void merge(std::vector<UserFrame>& frames) const {
        std::vector<UserFrame>& merged = state_->merged;
        merged.clear();
        auto group = state_->groups.begin();
        for (std::size_t index = 0; index < frames.size(); ++index) {
            merged.push_back(frames[index]);
            for (; group != state_->groups.end() && group->host == index; ++group) {
                for (const opkin_python_frame& frame : group->frames) {
                    PythonCode* code = state_->code.find(frame.value);
                    if (code == nullptr) {
                        merged.push_back(frames[index].running(state_->unknown));
                    } else if (!code->is_shim()) {
                        code->function().loaded_since = started_;
                        merged.push_back(frames[index].running(
                            code->function(), code->line_of(frame.instruction,
                                                            python_.anchors == OPKIN_CFRAME_FOR_EACH_FRAME)));
                    }
                }
            }
        }
        frames.swap(merged);
    }

    /// In a program that has CPython built in, only the evaluator can be told from the program's own code.
    void hide_own_frames(std::span<UserFrame> frames) const {
        if (!build_->shown) {
            build_->shown = state_->host->with_elf(
                image_, [](const ElfFile& elf) { return std::optional(read_shown_python_functions(elf)); });
        }
        const auto shown = build_->shown ? std::span(*build_->shown) : std::span<ElfRange>();
        for (UserFrame& frame : frames) {
            if (frame.function == nullptr && is_own(frame)) {
                frame.is_hidden =
                    is_evaluator(frame) ||
                    (is_whole_image_ && find_covering<ElfRange>(shown, address_of(frame)) == nullptr);
            }
        }
    }

    PythonState* state_;
    std::shared_ptr<KnownBuild> build_;
    ImageRef image_;
    opkin_python python_;
    bool was_running_;  ///< Before the recorder was.
    bool is_whole_image_;
    std::uint64_t bias_;
    std::vector<std::uint64_t> programs_;  ///< The keys that it is watched by, the oldest first.
    std::uint32_t pid_ = 0;
    Nanoseconds started_ = 0;
    Nanoseconds next_try_ = 0;
};

class PythonFinder : public RuntimeFinder {
public:
    PythonFinder(Host& host, bool has_stacks, std::vector<KernelPythons*> kernels)
        : has_stacks_(has_stacks), state_{&host, std::move(kernels)} {}

    std::shared_ptr<LanguageRuntime> attach(TaskRef task, const Mapping& mapping, bool is_program) override {
        const bool may_be_python = !state_.kernels.empty() && (is_program || has_python_name(*mapping.image));
        const std::shared_ptr<KnownBuild> build = may_be_python ? build_of(mapping.image) : nullptr;
        if (!build || !build->layout ||
            build->evaluator_offset - mapping.offset >= mapping.end - mapping.start) {
            return nullptr;
        }
        auto process = std::make_shared<PythonProcess>(state_, build, *build->layout, mapping);
        if (!process->watch(task.pid)) {
            starting_.emplace_back(task.pid, process);
        }
        return process;
    }

    void describe(const ImageRef& image, ImageInfo& info) override {
        const bool may_be_python = has_python_name(*image) || builds_.contains(image->identity);
        const std::shared_ptr<KnownBuild> build = may_be_python ? build_of(image) : nullptr;
        if (!build || (build->layout && !state_.kernels.empty())) {
            info.is_interpreter = build && has_python_name(*image);
            return;
        }
        std::string_view why =
            "they need call stacks: record with 'operf -g' or 'opcontrol --callgraph=DEPTH'";
        if (!build->layout) {
            why = "it is not a known build of CPython 3.10 to 3.15, with 64 bits";
        } else if (has_stacks_) {
            why =
                "they need the module, or BPF on Linux 5.17 or later: record as root, or run Python 3.12 or "
                "later with -X perf";
        }
        info.hint = fmt::format("{} is shown without its Python functions, as {}", image->info.path, why);
    }

    void accept(RecordBatch& batch) override {
        std::erase_if(starting_, [](const auto& entry) {
            const std::shared_ptr<PythonProcess> process = entry.second.lock();
            return !process || process->watch(entry.first);
        });
        if (state_.code.make_room() || batch.has_lost_python_code) {
            std::ranges::for_each(state_.kernels, &KernelPythons::forget_code);
        }
        for (const std::string& record : std::exchange(batch.python_code, {})) {
            state_.code.add(record);
        }
    }

private:
    /// Null if it is not CPython.
    std::shared_ptr<KnownBuild> build_of(const ImageRef& image) {
        constexpr std::size_t max_builds = 4096;
        if (builds_.size() == max_builds) {
            builds_.clear();
        }
        auto entry = builds_.find(image->identity);
        if (entry == builds_.end()) {
            const auto answer = state_.host->with_elf(image, [](const ElfFile& elf) {
                const std::optional<PythonBuild> build = read_python_build(elf);
                return std::optional(build ? std::make_shared<KnownBuild>(KnownBuild{*build}) : nullptr);
            });
            if (!answer) {
                return nullptr;  // It may be within reach next time.
            }
            entry = builds_.emplace(image->identity, *answer).first;
        }
        return entry->second;
    }

    bool has_stacks_;
    PythonState state_;
    std::map<std::uint64_t, std::shared_ptr<KnownBuild>> builds_;  ///< By the image's identity.
    std::vector<std::pair<std::uint32_t, std::weak_ptr<PythonProcess>>> starting_;  ///< With their pids.
};

}  // namespace

std::unique_ptr<RuntimeFinder> make_python_finder(Host& host, bool has_stacks,
                                                  std::vector<KernelPythons*> kernels) {
    return std::make_unique<PythonFinder>(host, has_stacks, std::move(kernels));
}

}  // namespace op
