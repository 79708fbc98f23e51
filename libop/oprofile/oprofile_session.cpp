#include "libop/oprofile/oprofile_session.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/real_path.h"
#include "libop/base/text.h"
#include "libop/files/directory.h"
#include "libop/format/layout.h"
#include "libop/session/generated_code.h"

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace op {
namespace {

namespace fs = boost::filesystem;
using NameKind = OProfileImageName::Kind;

constexpr std::size_t max_text_file_size = 65536;
constexpr std::string_view statistics_directory = "stats";

bool holds_samples(std::string_view entry) {
    return entry == "{root}" || entry == "{kern}" || entry.starts_with("{anon");
}

std::string label_of(const OProfileImageName& image) {
    if (image.kind == NameKind::anonymous) {
        return anonymous_label(image.name, image.pid, {image.start}, {image.last + 1});
    }
    return image.name == "/proc/kallsyms" ? "kallsyms" : image.name;
}

template <class Id, class Entry>
Id append_with_id(std::vector<Entry>& entries, Entry entry) {
    entry.id = static_cast<Id>(entries.size() + 1);
    return entries.emplace_back(std::move(entry)).id;
}

class OProfileReader {
public:
    OProfileReader(const std::string& directory, const std::optional<OProfileAbi>& given)
        : directory_(directory) {
        const fs::path abi =
            fs::path(real_path(directory)).parent_path().parent_path() / layout::oprofile_abi;
        abi_ = given ? given : parse_oprofile_abi(read_file(abi.string(), max_text_file_size).value_or(""));
        session_.recording = {.cpu_model = "as recorded by OProfile", .driver = std::string(oprofile_driver)};
    }

    OProfileSession read() {
        for (const std::string& entry : Directory::open(directory_.string()).list()) {
            if (holds_samples(entry) || entry == statistics_directory) {
                walk(entry);
            }
        }
        std::ranges::for_each(arcs_, [this](const Arcs& arcs) { add_arcs(arcs); });
        for (const auto& [name, count] : counters_) {
            session_.window.counters.push_back({name, count});
        }
        return std::move(session_);
    }

private:
    /// One file's arcs. They are converted last, once every image's time and every sampled address is known.
    struct Arcs {
        std::size_t file = 0;
        SampleRow row;
        ImageId caller{};
        OProfileImageName callee;
        bool callee_is_kernel = false;
        std::vector<OProfileCount> counts;
    };

    void warn(const std::string& name, std::string_view problem, std::string code = "damaged") {
        session_.warnings.push_back(
            {std::move(code), fmt::format("{} {}", (directory_ / name).string(), problem)});
    }

    void walk(const std::string& name) {
        boost::system::error_code error;
        const fs::file_status status = fs::symlink_status(directory_ / name, error);
        if (fs::is_regular_file(status)) {
            session_.files.push_back({name});
            name.starts_with(statistics_directory) ? read_statistic(name) : read_samples(name);
            return;
        }
        std::set<std::string> entries;
        if (fs::is_directory(status)) {
            for (fs::directory_iterator entry(directory_ / name, error), end; !error && entry != end;
                 entry.increment(error)) {
                entries.insert(name + "/" + entry->path().filename().string());
            }
        } else if (!error) {
            warn(name, "is neither a regular file nor a folder, and is left out");
        }
        if (error) {
            warn(name, fmt::format("cannot be read ({}), and is left out", error.message()));
        }
        std::ranges::for_each(entries, [this](const std::string& entry) { walk(entry); });
    }

    /// The counters differ between releases, but those of losses have "lost" in their names.
    void read_statistic(const std::string& name) {
        std::string reason(base_name(name));
        for (const std::string_view state : {"throttled", "multiplexed"}) {
            if (name.starts_with(fmt::format("{}/{}/", statistics_directory, state))) {
                session_.warnings.push_back(
                    {std::string(state), fmt::format("the kernel {} {}, so it has fewer samples than its "
                                                     "count implies",
                                                     state, reason)});
                return;
            }
        }
        if (reason.find("lost") == std::string::npos) {
            return;
        }
        const std::optional<std::uint64_t> count =
            parse_number(trim(read_file((directory_ / name).string(), max_text_file_size).value_or("")));
        if (!count || *count > UINT64_MAX >> 16U) {
            warn(name, "holds no count of lost samples that can be believed");
        } else if (*count != 0) {
            std::ranges::replace(reason, '_', '-');
            // A frame of a backtrace is not a sample.
            const std::string_view group = reason.starts_with("bt-") ? "arcs." : counter_group::lost;
            counters_[std::string(group) + reason] += *count;
        }
    }

    void read_samples(const std::string& name) {
        const std::optional<OProfilePath> path = parse_oprofile_path(name);
        if (!path) {
            name.ends_with(".jo") ? warn(name, "has names for JIT code, which are not read", "no-names")
                                  : warn(name, "is not named as a sample file is, and is left out");
            return;
        }
        if (events_.size() == max_recorded_events &&
            !events_.contains({path->event, path->period, path->unit_mask})) {
            warn(name, fmt::format("is left out, as at most {} events are read; move it to another session",
                                   max_recorded_events));
            return;
        }
        boost::system::error_code error;
        if (fs::file_size(directory_ / name, error) > max_oprofile_file_size && !error) {
            warn(name, fmt::format("is too large, and is left out: no sample file over {} GiB is read",
                                   max_oprofile_file_size >> 30U));
            return;
        }
        const std::optional<std::string> bytes =
            read_file((directory_ / name).string(), max_oprofile_file_size);
        if (!bytes) {
            const int reason = errno;
            warn(name, fmt::format("cannot be read ({}), and is left out", errno_text(reason)));
            return;
        }
        OProfileFile file = parse_oprofile_file(*bytes, abi_);
        if (!file.problem.empty()) {
            warn(name, file.problem);
        }
        if (!file.counts.empty()) {
            add_file(*path, std::move(file));
        }
    }

    void add_file(const OProfilePath& path, OProfileFile file) {
        const ImageId image = image_of(path.image, file.is_kernel, file.time);
        note_settings(path, file, image);
        SampleBlock& block = session_.files.back().block;
        block.event = event_of(path);
        const SampleRow row{.context = context_of(path), .cpu = path.cpu.value_or(no_cpu)};
        times_[path.image.name][row.context].insert(file.time);
        if (path.callee) {
            for (const OProfileCount& arc : file.counts) {
                return_addresses_.emplace(image, arc.key >> 32U);
            }
            arcs_.push_back({session_.files.size() - 1, row, image, *path.callee, file.callee_is_kernel,
                             std::move(file.counts)});
            return;
        }
        block.image = image;
        for (const auto& [offset, count] : file.counts) {
            sampled_addresses_.emplace(image, offset);
            add_row(block, row, offset, count);
        }
    }

    void add_row(SampleBlock& block, SampleRow row, std::uint64_t offset, std::uint64_t count) const {
        row.offset = {offset};
        row.samples = count;
        row.weight = count * std::max<std::uint64_t>(session_.recording.events[block.event].count, 1);
        block.rows.push_back(row);
    }

    /// A return address can lie in the next function, so it is moved back by one byte, into the call.
    void add_arcs(const Arcs& arcs) {
        SampleBlock& block = session_.files[arcs.file].block;
        block.kind = BlockKind::arcs;
        block.image = image_of(arcs.callee, arcs.callee_is_kernel, time_of(arcs.callee, arcs.row.context));
        const auto in_call = [](std::uint64_t address) { return std::max<std::uint64_t>(address, 1) - 1; };
        SampleRow row = arcs.row;
        for (const auto& [key, count] : arcs.counts) {
            StackId& frame = frames_[{arcs.caller, key >> 32U}];
            if (frame == StackId::none) {
                frame = append_with_id<StackId>(
                    session_.tables.frames, StackFrame{.image = arcs.caller, .offset{in_call(key >> 32U)}});
            }
            row.stack = frame;
            const std::pair callee{block.image, key & UINT32_MAX};
            const bool returns = return_addresses_.contains(callee) && !sampled_addresses_.contains(callee);
            add_row(block, row, returns ? in_call(callee.second) : callee.second, count);
        }
    }

    /// A file of arcs has only the caller's modification time. Returns 0 unless other files agree on the
    /// callee's.
    std::uint64_t time_of(const OProfileImageName& image, ContextId context) {
        const auto& by_context = times_[image.name];
        std::set<std::uint64_t> times;
        for (const auto& [owner, seen] : by_context) {
            if (owner == context || !by_context.contains(context)) {
                times.insert(seen.begin(), seen.end());
            }
        }
        return times.size() == 1 ? *times.begin() : 0;
    }

    void note_settings(const OProfilePath& path, const OProfileFile& file, ImageId image) {
        Recording& recording = session_.recording;
        if (recording.cpu_khz == 0) {
            recording.cpu_khz = static_cast<std::uint64_t>(std::llround(file.cpu_mhz * 1000));
        }
        const bool is_kernel = session_.tables.images[number_of(image) - 1].kind == ImageKind::kernel;
        const bool is_dependent = label_of(path.application) != label_of(path.image);
        recording.separation.library |= is_dependent;
        recording.separation.kernel |= is_dependent && is_kernel;
        recording.separation.thread |= path.pid || path.tid;
        recording.separation.cpu |= path.cpu.has_value();
        recording.has_arcs |= path.callee.has_value();
        EventInfo& event = recording.events[event_of(path)];
        (is_kernel ? event.kernel : event.user) = true;
    }

    std::uint32_t event_of(const OProfilePath& path) {
        std::vector<EventInfo>& events = session_.recording.events;
        const auto [entry, is_new] = events_.try_emplace({path.event, path.period, path.unit_mask},
                                                         static_cast<std::uint32_t>(events.size()));
        if (is_new) {
            events.push_back({path.event, "as recorded by OProfile", "events", path.period, path.unit_mask});
        }
        return entry->second;
    }

    ImageId image_of(const OProfileImageName& name, bool is_kernel, std::uint64_t time) {
        ImageInfo image{.kind = ImageKind::anonymous, .path = label_of(name), .load_address{name.start}};
        if (name.kind != NameKind::anonymous) {
            image.kind = is_kernel || name.kind == NameKind::kernel ? ImageKind::kernel : ImageKind::file;
            image.known_by_time = time;
            image.stamp.modified = time == 0 ? 0 : (time + 1) * second - 1;
        }
        ImageId& id = images_[{image.path, image.kind, image.known_by_time}];
        if (id == ImageId::none) {
            id = append_with_id<ImageId>(session_.tables.images, image);
        }
        return id;
    }

    /// OProfile recorded no parents, so each process is a root, with its threads beneath it.
    TaskId task_of(std::uint32_t pid, std::uint32_t tid, const std::string& comm) {
        TaskId& id = tasks_[{pid, tid}];
        if (id == TaskId::none) {
            const TaskId leader = pid == tid ? TaskId::none : task_of(pid, pid, comm);
            const TaskKind kind = pid == tid ? TaskKind::unknown : TaskKind::clone;
            id = append_with_id<TaskId>(
                session_.journal.starts,
                TaskStart{.creator = leader, .kind = kind, .pid = pid, .tid = tid, .comm = comm});
            session_.journal.starts.back().process = pid == tid ? id : leader;
        }
        return id;
    }

    ContextId context_of(const OProfilePath& path) {
        const std::string application = label_of(path.application);
        const std::string comm(base_name(application));
        const std::optional<std::uint32_t> pid = path.pid ? path.pid : path.tid;
        const TaskId task = pid ? task_of(*pid, path.tid.value_or(*pid), comm) : TaskId::none;
        ContextId& id = contexts_[{task, application}];
        if (id == ContextId::none) {
            id = append_with_id<ContextId>(session_.tables.contexts,
                                           Context{.task = task, .executable = application, .comm = comm});
        }
        return id;
    }

    using Location = std::pair<ImageId, std::uint64_t>;

    fs::path directory_;
    std::optional<OProfileAbi> abi_;
    OProfileSession session_;
    std::vector<Arcs> arcs_;
    std::map<std::string, std::uint64_t> counters_;
    std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, std::uint32_t> events_;
    std::map<std::tuple<std::string, ImageKind, std::optional<std::uint64_t>>, ImageId> images_;
    std::map<std::string, std::map<ContextId, std::set<std::uint64_t>>> times_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, TaskId> tasks_;
    std::map<std::pair<TaskId, std::string>, ContextId> contexts_;
    std::map<Location, StackId> frames_;
    std::set<Location> sampled_addresses_;
    std::set<Location> return_addresses_;
};

}  // namespace

bool is_oprofile_session(const std::string& directory) {
    bool found = false;
    boost::system::error_code error;
    for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        const std::string name = entry->path().filename().string();
        if (name == layout::manifest) {
            return false;
        }
        // An empty session has only "stats", and that name is too common to count outside "samples".
        found |= holds_samples(name) || (name == statistics_directory &&
                                         fs::path(directory).parent_path().filename() == layout::sessions);
    }
    return found;
}

OProfileSession read_oprofile_session(const std::string& directory, const std::optional<OProfileAbi>& abi) {
    return OProfileReader(directory, abi).read();
}

void describe_oprofile_image(Image& image) {
    if (!image.known_by_time) {
        return;
    }
    image.required_time = image.hash().empty() ? image.known_by_time : std::nullopt;
    image.file_path = image.path == "kallsyms" ? "/proc/kallsyms" : "";
    image.is_kernel_file = image.kind == ImageKind::kernel && image.path != "no-vmlinux" &&
                           (!image.content || image.content->kept);
    image.why_no_symbols = "OProfile recorded the kernel without its image";
}

}  // namespace op
