#include "daemon/import/recorded_jit.h"

#include "libop/base/file_io.h"
#include "libop/base/file_owner.h"
#include "libop/base/quantity.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace op {

std::string RecordedJit::why_not_its_map(int fd) const {
    struct stat status{};
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1) {
        return "is not a regular file with one link";
    }
    if (status.st_uid != user_ && status.st_uid != geteuid()) {
        return "is another user's";
    }
    // The recording's start is reckoned late by as long as perf took to finish.
    const bool is_older = stamp_of(status).modified + minute < machine_->wall_time(0);
    return is_older || birth_time_of(fd) > machine_->written_at()
               ? "was not written during the recording, so it may be another process's"
               : "";
}

void RecordedJit::read_map(std::uint32_t pid, JitUpdate& update) {
    const std::string path = fmt::format("/tmp/perf-{}.map", pid);
    const UniqueFd handle{open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (!handle) {
        return;
    }
    if (const std::string why = why_not_its_map(handle.get()); !why.empty()) {
        update.problem = fmt::format("{} {}", path, why);
        return;
    }
    const std::optional<std::string> text = read_file(descriptor_path(handle.get()), bytes_left_);
    if (!text) {
        update.problem = path + " could not be read, or took the perf maps over 64 MiB in all";
        return;
    }
    bytes_left_ -= text->size();
    std::string_view lines = *text;
    update.functions = take_perf_map_lines(lines);
    // A map has no times, so an address that it gives to two functions gets neither name.
    for (ReportedFunction& function : update.functions) {
        function.latest = end_;
    }
    update.owner = owner_of_file(handle.get());
}

JitUpdate RecordedJit::read(const JitSource& source, const JitQuery& query) {
    const auto [entry, is_new] = known_.try_emplace(&source);
    JitUpdate& known = entry->second;
    if (is_new) {
        if (machine_->is_this_one()) {
            read_map(source.pid(), known);
        }
        for (const ImageRef& image : query.images) {
            known.runtime = known.runtime.empty() ? runtime_in_file(image->info.path).name : known.runtime;
            if (known.functions.empty() && is_jitdump_path(image->info.path)) {
                known.problem =
                    "they are in a jitdump; import what 'perf inject --jit' makes of the recording";
            }
        }
        if (known.functions.empty() && known.problem.empty() && !known.runtime.empty()) {
            known.problem = machine_->is_this_one()
                                ? runtime_named(known.runtime).if_no_names
                                : "a perf map is read only on the machine that the recording names";
        }
    }
    std::vector<ReportedFunction> functions = std::exchange(known.functions, {});
    JitUpdate update = known;
    update.functions = std::move(functions);
    if (query.has_ended) {
        known_.erase(entry);
    }
    return update;
}

}  // namespace op
