// A recorder that a test drives by hand, through times of its own choosing.
#pragma once

#include "daemon/retain/generation_swap.h"
#include "libop/images/disk_use.h"
#include "libop/images/image_store.h"

namespace op::test {

class HandRecorder {
public:
    HandRecorder(const std::string& root, Nanoseconds start_wall_time)
        : root_(Directory::create(root)),
          sessions_(root_.make_directory("samples")),
          current_(std::make_shared<SessionFolder>(sessions_.make_directory("current"))),
          writer_(current_,
                  {.boot_id = "boot", .start_wall_time = start_wall_time, .events = {{.name = "cpu-clock"}}}),
          wall_time_(start_wall_time) {}

    TaskId start(const std::string& comm, TaskId creator = {}, TaskKind kind = TaskKind::fork,
                 std::uint32_t tid = 0) {
        const auto id = static_cast<TaskId>(++last_id_);
        tid = tid != 0 ? tid : 1000 + last_id_;
        const bool is_thread = kind == TaskKind::clone;
        writer_.write(JournalPage{.starts{{.id = id,
                                           .creator = creator,
                                           .process = is_thread ? creator : id,
                                           .kind = kind,
                                           .pid = is_thread ? 1000 + number_of(creator) : tid,
                                           .tid = tid,
                                           .time = now_,
                                           .comm = comm,
                                           .born = tid * second}}});
        living_.ids.insert(id);
        living_.pids.insert(tid);
        return id;
    }

    void end(TaskId task) {
        writer_.write(JournalPage{.exits{{task, now_}}});
        living_.ids.erase(task);
    }

    /// With a kept table of about that size. Each call describes it afresh.
    ImageId image(const std::string& path, std::size_t size = 10) {
        const ImageInfo info{.id = static_cast<ImageId>(++last_id_), .kind = ImageKind::kernel, .path = path};
        const std::string hash =
            ImageStore(root_.make_directory("images")).store_symbols(path + std::string(size, 'x'));
        writer_.write(TablesPage{{info}, {{.image = info.id, .hash = hash, .symbols_hash = hash}}});
        return info.id;
    }

    /// At offset 0x10, called from `call_site`. Its context and frame are described afresh.
    void sample(TaskId task, ImageId image, std::uint64_t call_site = 1, Nanoseconds length = second) {
        sample_in(task, image, frame(image, call_site), length);
    }

    StackId frame(ImageId image, std::uint64_t call_site, StackId caller = {}) {
        const auto id = static_cast<StackId>(++last_id_);
        writer_.write(TablesPage{.frames{{id, caller, image, {call_site}}}});
        return id;
    }

    void sample_in(TaskId task, ImageId image, StackId stack, Nanoseconds length = second) {
        const auto context = static_cast<ContextId>(++last_id_);
        writer_.write(TablesPage{.contexts{{context, task}}});
        const SampleBlock block{image, 0, now_, length, {{context, stack, no_cpu, {0x10}, 1, 7}}};
        writer_.write_samples("all.samples", {&block, 1});
        ++samples_in_window_;
    }

    void pass(Nanoseconds length = second) {
        writer_.write(Window{.start = now_,
                             .length = length,
                             .start_wall_time = wall_time_,
                             .sampling_time = length,
                             .charged = CpuTime{3, 4},
                             .counters{{"lost.ring-full", 2}},
                             .stored_samples = std::exchange(samples_in_window_, 0)});
        pause(length);
    }
    void pause(Nanoseconds length) {
        now_ += length;
        wall_time_ += length;
    }
    void step_clock(Nanoseconds by) { wall_time_ += by; }

    /// `meanwhile` runs between the building of the new generation and the swap.
    Compacted compact_with(const RetentionOptions& options, const std::function<void()>& meanwhile = {}) {
        const CompactionRequest request{
            options, files_in(current_->folder()), writer_.number(), now_, living_, 0, frame_limits};
        Compacted result = compact(root_, request, others_);
        if (meanwhile) {
            meanwhile();
        }
        if (result.generation) {
            swap_generations(sessions_, current_->folder(), request.files, *result.generation);
            current_ = result.generation->folder;
            writer_ = result.generation->writer;
            remove_spare_generation(sessions_);
        }
        return result;
    }

    SessionWriter& writer() { return writer_; }
    void finish() { writer_.finish(now_); }

    FrameLimits frame_limits;

private:
    Directory root_;
    Directory sessions_;
    std::shared_ptr<SessionFolder> current_;
    SessionWriter writer_;
    Nanoseconds wall_time_;
    Nanoseconds now_ = 0;
    std::uint32_t last_id_ = 0;
    std::uint64_t samples_in_window_ = 0;
    RememberedTasks living_;
    ImagesOfOthers others_;
};

}  // namespace op::test
