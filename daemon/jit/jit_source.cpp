#include "daemon/jit/jit_source.h"

#include "daemon/images/image.h"
#include "daemon/records/records.h"
#include "daemon/system/task_memory.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::uint64_t max_map_size = std::uint64_t{64} << 20U;
constexpr std::uint64_t max_dump_size = std::uint64_t{4} << 30U;
constexpr std::size_t max_functions = 1'000'000;
constexpr std::size_t max_name_bytes = std::size_t{128} << 20U;
/// A map is read again whenever it is written anew, which costs its owner far less than it costs us.
constexpr std::uint64_t max_map_reading = 4 * max_map_size;
constexpr std::size_t map_piece = std::size_t{1} << 20U;
constexpr std::size_t dump_piece = 10'000;  // Records.

std::size_t hash_of(const GeneratedFunction& function) {
    return std::hash<std::string>{}(
        fmt::format("{} {} {}", function.start.value, function.size, function.name));
}

/// When the file was last written, at the latest, on the record clock.
Nanoseconds written_by(int fd) {
    const std::optional<SignedTime> written = record_time_of(stamp_of(fd).value_or(FileStamp{}).changed);
    const Nanoseconds now = record_clock_now();
    return written
               ? std::min(now, static_cast<Nanoseconds>(std::max<SignedTime>(*written, 0)) + file_time_error)
               : now;
}

}  // namespace

void JitSource::find_dump(std::span<const ImageRef> images) {
    for (const ImageRef& image : images) {
        runtime_ = runtime_->name.empty() ? &runtime_in_file(image->info.path) : runtime_;
        // A forked child has its parent's dump mapped, which goes on to describe the parent's code.
        if (!process_ || !image->file || !is_jitdump_path(image->info.path) ||
            image->mapped_by != process_->pid) {
            continue;
        }
        dump_ = image->file->open();
        const std::string reason = dump_ ? rejection_reason(dump_.get(), *process_) : "";
        problem_ = reason.empty() ? "" : fmt::format("{} {}", image->info.path, reason);
        if (image->file->lacks_descriptor() || (dump_ && !may_keep_open(dump_.get(), FileNeed::sampled))) {
            problem_ = out_of_descriptors;
        }
        if (!problem_.empty()) {
            dump_.reset();
        }
    }
}

void JitSource::refresh(const JitQuery& query) {
    if (query.looks_for_files) {
        find_files(query);
    }
    std::vector<ReportedFunction> functions = read(query.has_ended);
    watch_code(query, functions);
    std::ranges::move(functions, std::back_inserter(unread_));
    if (query.has_ended) {  // Here, as closing can hang too.
        map_.reset();
        dump_.reset();
    }
}

void JitSource::watch_code(const JitQuery& query, std::span<const ReportedFunction> named) {
    watch_.note_samples(query.sampled_chunks);
    for (const ReportedFunction& function : named) {
        watch_.note_name(function);
    }
    const Nanoseconds now = record_clock_now();
    if (query.has_ended || !watch_.has_work(now)) {
        return;
    }
    const UniqueFd memory = open_task_memory({pid_, query.sampled_tid});
    const auto read = [&](RuntimeAddress address, std::size_t size) {
        return read_at(memory.get(), address.value, size);
    };
    std::ranges::move(watch_.check(read, now), std::back_inserter(changes_));
}

void JitSource::find_files(const JitQuery& query) {
    if (!process_ && !query.has_ended) {
        process_ = find_jit_process(pid_);
    }
    if (!dump_) {
        find_dump(query.images);
    }
    if (map_ && is_unlinked(map_.get()) && map_position_ >= stamp_of(map_.get()).value_or(FileStamp{}).size) {
        map_.reset();  // It may have been replaced.
    }
    find_map();
    if (process_ && !has_file() &&
        (process_->user == 0 || process_->lacks_descriptor)) {  // It may have given up root.
        const std::shared_ptr<const JitProcess> current =
            query.has_ended ? nullptr : find_jit_process(process_->pid);
        process_ = current && (current->tmp || current->has_our_tmp)
                       ? current
                       : process_;  // An exiting process has no root directory.
        find_map();
    }
}

void JitSource::find_map() {
    if (process_ && !map_) {
        std::string ignored;
        map_ = open_perf_map(*process_, dump_ ? ignored : problem_);
        map_position_ = 0;
        map_tail_.clear();
        if (map_ && written_by(map_.get()) < began_) {
            map_.reset();
        }
        problem_ = map_ ? "" : problem_;
    }
}

void JitSource::set_times(std::span<ReportedFunction> functions, int fd) const {
    const Nanoseconds latest = functions.empty() ? 0 : written_by(fd);
    for (GeneratedFunction& function : functions) {
        if (function.latest == 0 || function.latest > latest + second) {  // It has no time of our clock.
            function.earliest = std::min(read_at_, latest);
            function.latest = latest;
        }
    }
}

bool JitSource::is_full() const {
    return function_count_ >= max_functions || name_bytes_ >= max_name_bytes;
}

void JitSource::add(std::vector<ReportedFunction> found, std::vector<ReportedFunction>& functions) {
    for (auto function = found.begin(); function != found.end() && !is_full(); ++function) {
        ++function_count_;
        name_bytes_ += function->bytes_held();
        functions.push_back(std::move(*function));
    }
}

void JitSource::read_map(bool to_the_end, std::vector<ReportedFunction>& functions) {
    const FileStamp now = stamp_of(map_.get()).value_or(FileStamp{});
    const FileStamp before = std::exchange(map_stamp_, now);
    if (now == before && map_position_ >= now.size) {
        return;
    }
    if ((now.modified != before.modified && now.size <= before.size) ||
        read_at(map_.get(), map_position_ - map_tail_.size(), map_tail_.size()) != map_tail_) {
        map_position_ = 0;
    }
    in_long_line_ &= map_position_ != 0;
    for (bool has_more = true; has_more && !is_full();) {
        if (map_position_ >= max_map_size) {
            problem_ = fmt::format("only the first {} MiB of its perf map were read", max_map_size >> 20U);
            break;
        }
        if (map_bytes_read_ >= max_map_reading) {
            problem_ = fmt::format("its perf map kept being written anew, and was given up after {} MiB",
                                   max_map_reading >> 20U);
            break;
        }
        std::string piece = read_at(map_.get(), map_position_, map_piece);
        const std::size_t size = piece.size();
        has_more = size == map_piece;
        piece += to_the_end && !has_more ? "\n" : "";
        std::string_view rest = piece;
        if (in_long_line_) {  // Its end must not pass for a line.
            rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
            in_long_line_ = rest.empty();
        }
        std::vector<ReportedFunction> lines = take_perf_map_lines(rest);
        std::erase_if(lines, [this](const ReportedFunction& line) {
            return !dumped_.empty() && dumped_.erase(hash_of(line)) != 0;
        });
        add(std::move(lines), functions);
        if (rest.size() == map_piece) {
            in_long_line_ = true;
            rest = {};
        }
        const std::size_t taken = std::min(size, piece.size() - rest.size());
        map_position_ += taken;
        map_bytes_read_ += taken;
    }

    constexpr std::uint64_t tail_size = 65536;
    const std::uint64_t kept = std::min(tail_size, map_position_);
    map_tail_ = read_at(map_.get(), map_position_ - kept, kept);
}

void JitSource::read_dump(bool to_the_end, std::vector<ReportedFunction>& functions) {
    const std::uint64_t size = stamp_of(dump_.get()).value_or(FileStamp{}).size;
    std::size_t pieces_left = to_the_end ? 4 * max_functions / dump_piece : 1;
    do {
        add(dump_reader_.read(dump_.get(), std::min(size, max_dump_size), dump_piece), functions);
    } while (dump_reader_.has_more() && !is_full() && --pieces_left != 0);
    for (const ReportedFunction& function : functions) {
        dumped_.insert(hash_of(function));
    }
    if (map_) {  // It has the names that the dump lacks.
        return;
    }
    if (dump_reader_.is_damaged()) {
        problem_ = "its jitdump file is damaged, and was read only up to there";
    } else if (size > max_dump_size) {
        problem_ = fmt::format("only the first {} GiB of its jitdump file were read", max_dump_size >> 30U);
    } else if (to_the_end && dump_reader_.has_more()) {
        problem_ = "its jitdump file had too many records left when it ended, and was read only in part";
    }
}

std::vector<ReportedFunction> JitSource::read(bool to_the_end) {
    std::vector<ReportedFunction> functions;
    const Nanoseconds now = record_clock_now();
    // The dump comes first, as it has times. But it may be buffered or torn while the map is whole.
    if (dump_ && !is_full()) {
        read_dump(to_the_end, functions);
        set_times(functions, dump_.get());
    }
    if (const std::size_t dumped = functions.size(); map_ && !is_full()) {
        read_map(to_the_end, functions);
        set_times(std::span(functions).subspan(dumped), map_.get());
    }
    read_at_ = has_file() ? now : read_at_;
    is_dump_unfinished_ = has_file() ? !map_ && dump_reader_.is_torn() : is_dump_unfinished_;
    return functions;
}

std::string JitSource::problem() const {
    if (is_full()) {
        return fmt::format("only its first {} functions were read, as the limit is {}, or {} MiB of names",
                           function_count_, max_functions, max_name_bytes >> 20U);
    }
    if (problem_.empty() && is_dump_unfinished_) {
        return fmt::format(
            "it had not written the end of its jitdump file, as it was still running or was "
            "killed; {}",
            runtime_->if_dump_is_torn);
    }
    if (!problem_.empty() || function_count_ != 0) {
        return problem_;
    }
    if (map_position_ != 0) {
        return "no line of its perf map has the form START SIZE NAME";
    }
    return std::string(runtime_->name.empty() ? "" : runtime_->if_no_names);
}

}  // namespace op
