#include "daemon/retain/generation_writer.h"

#include "libop/base/error.h"
#include "libop/format/layout.h"
#include "libop/reader/recorded_windows.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace op {
namespace {

/// Pruning leaves small pages. They are joined, since larger ones compress better.
constexpr std::size_t entries_per_page = 1000;

class GenerationWriter {
public:
    GenerationWriter(Directory into, OldGeneration& old, SessionPlan& plan, WindowRank first_kept,
                     Dropped& dropped)
        : folder_(std::make_shared<SessionFolder>(std::move(into), SpaceUse::essential)),
          old_(&old),
          plan_(&plan),
          first_kept_(first_kept),
          dropped_(&dropped) {}

    NewGeneration write(std::uint32_t live_recording) {
        write_samples();
        write_pages<JournalPage>([this](RecordingPlan& plan, JournalPage& page) {
            dropped_->tasks += plan.tasks.rewrite(page, plan.windows, first_kept_);
        });
        write_pages<TablesPage>([this](RecordingPlan& plan, TablesPage& page) {
            plan.tables.rewrite(page, plan.tasks, first_kept_);
        });
        write_windows(live_recording);
        write_manifest(live_recording);
        sync();
        return {folder_, std::move(writer_of(live_recording))};
    }

private:
    /// A recording that never gets a writer has nothing left, and is dropped.
    SessionWriter& writer_of(std::uint32_t recording) {
        return writers_.try_emplace(recording, folder_, recording).first->second;
    }

    void write_samples() {
        for (const FileLength& file : old_->files_of(layout::FileKind::samples)) {
            plan_->merge_rows(
                file, [&](std::uint32_t recording, WindowRank rank, std::span<const SampleBlock> blocks) {
                    if (rank >= first_kept_) {
                        writer_of(recording).write_samples(file.name, blocks);
                        return;
                    }
                    for (const SampleBlock& block : blocks) {
                        dropped_by_recording_[recording] += block.samples();
                    }
                });
        }
    }

    template <class Page, class Rewrite>
    void write_pages(Rewrite rewrite) {
        Page pending;
        std::uint32_t recording = 0;
        const auto flush = [&] {
            if (pending.size() != 0) {
                writer_of(recording).write(std::exchange(pending, {}));
            }
        };
        old_->read_entries<Page>([&](const Block& block, Page& page) {
            rewrite(plan_->recordings()[block.recording], page);
            if (block.recording != recording || pending.size() + page.size() > entries_per_page) {
                flush();
            }
            recording = block.recording;
            append_page(pending, std::move(page));
        });
        flush();
    }

    void write_or_drop(std::uint32_t recording, const WindowPlan& windows) {
        // A late sample of generated code has the time of the window before the one that counted it.
        std::uint64_t dropped_early = dropped_by_recording_[recording];
        dropped_->samples += dropped_early;
        WindowRank rank = windows.first_rank();
        for (const PlannedWindow& planned : windows.windows()) {
            const std::uint64_t gone =
                std::min(dropped_early, planned.stored_samples.value_or(dropped_early));
            dropped_early -= gone;
            if (rank++ < first_kept_) {
                ++dropped_->windows;
                dropped_->until = planned.start_wall_time + planned.length;
                continue;
            }
            Window window = static_cast<const Window&>(planned);
            if (window.stored_samples) {
                *window.stored_samples -= gone;
            }
            writer_of(recording).write(window);
        }
    }

    void write_windows(std::uint32_t live_recording) {
        for (const auto& [number, recording] : plan_->recordings()) {
            write_or_drop(number, recording.windows);
            if (recording.windows.last_rank() >= first_kept_) {
                for (const Window& note : recording.notes) {
                    writer_of(number).write(note);
                }
            }
        }
        Dropped total = plan_->dropped_earlier();
        total.samples += dropped_->samples;
        total.windows += dropped_->windows;
        total.until = dropped_->windows != 0 ? dropped_->until : total.until;
        if (total.samples != 0 || total.windows != 0) {
            writer_of(live_recording).write(pruned_note({total.samples, total.windows, total.until}));
        }
    }

    /// The new files show no damage, so a warning must record the loss for as long as that recording is kept.
    void carry_over_damage(std::uint32_t live_recording) const {
        std::map<std::uint32_t, RecordingPlan>& recordings = plan_->recordings();
        for (const auto& [name, damage] : old_->damage()) {
            recordings[recordings.contains(damage.recording) ? damage.recording : live_recording]
                .warnings.push_back({"damaged", fmt::format("{} was damaged at offset {} before it was "
                                                            "compacted; what was stored there is missing",
                                                            old_->directory().path_of(name), damage.offset)});
        }
    }

    void write_manifest(std::uint32_t live_recording) {
        writer_of(live_recording);
        carry_over_damage(live_recording);
        for (auto& [number, writer] : writers_) {
            const RecordingPlan& recording = plan_->recordings()[number];
            // A recording that is kept only for its tasks' ancestry has no samples left to warn about.
            const bool has_windows = number == live_recording || recording.windows.last_rank() >= first_kept_;
            if (recording.start) {
                writer.write(*recording.start);
            }
            for (const Warning& warning : has_windows ? recording.warnings : std::vector<Warning>{}) {
                writer.write(warning);
            }
            if (recording.end || !has_windows) {
                writer.finish(recording.end ? recording.end->time : 0);
            }
        }
    }

    /// Otherwise a power cut soon after the rename could leave empty files in place of weeks of samples.
    void sync() const {
        const Directory& directory = folder_->folder();
        for (const std::string& name : directory.list()) {
            old_->throw_if_stopped();
            if (fdatasync(directory.open_file(name, O_WRONLY).get()) != 0 && errno != EINVAL) {
                throw os_error("cannot write " + directory.path_of(name));
            }
        }
        fsync(directory.fd());
    }

    std::shared_ptr<SessionFolder> folder_;
    OldGeneration* old_;
    SessionPlan* plan_;
    WindowRank first_kept_;
    Dropped* dropped_;
    std::map<std::uint32_t, std::uint64_t> dropped_by_recording_;  ///< Samples.
    std::map<std::uint32_t, SessionWriter> writers_;
};

}  // namespace

NewGeneration write_generation(Directory into, OldGeneration& old, SessionPlan& plan,
                               std::uint32_t live_recording, WindowRank first_kept, Dropped& dropped) {
    return GenerationWriter(std::move(into), old, plan, first_kept, dropped).write(live_recording);
}

}  // namespace op
