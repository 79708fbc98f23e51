#include "libop/reader/session_files.h"

#include "libop/base/error.h"
#include "libop/base/file_stamp.h"
#include "libop/base/text.h"
#include "libop/format/layout.h"

#include <boost/filesystem/directory.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

namespace op {
namespace {

Error was_removed(const std::string& path) {
    return Error(fmt::format("{} was reset or replaced while it was being read", path),
                 "Run the report again.");
}

}  // namespace

std::optional<std::uint32_t> segment_number(std::string_view name) {
    const std::size_t dot = name.find('.');
    const std::string_view prefix = name.substr(0, dot);
    if (prefix != layout::journal_prefix && prefix != layout::tables_prefix &&
        prefix != layout::windows_prefix) {
        return std::nullopt;
    }
    const std::optional<std::uint64_t> number = parse_number(name.substr(dot + 1));
    return number && *number <= UINT32_MAX ? std::optional(static_cast<std::uint32_t>(*number))
                                           : std::nullopt;
}

bool is_stored_session(const std::string& path) {
    if (faccessat(AT_FDCWD, fmt::format("{}/{}", path, layout::manifest).c_str(), F_OK, AT_EACCESS) == 0) {
        return true;
    }
    boost::system::error_code error;
    for (boost::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
        if (segment_number(entry->path().filename().string())) {
            return true;
        }
    }
    return false;
}

SessionFiles::SessionFiles(const std::string& path) {
    // A directory is renamed before it is removed, so one that is still at its path was measured whole.
    constexpr int max_attempts = 50;
    for (int attempt = 1;; ++attempt) {
        directory_ = std::make_shared<const Directory>(Directory::open(path));
        // No need to wait: a compaction locks only a directory that it has moved away.
        std::ignore = flock(directory_->fd(), LOCK_SH | LOCK_NB);
        if (measure() && is_at_its_path()) {
            break;
        }
        if (attempt == max_attempts) {
            throw was_removed(path);
        }
    }
    if (!manifest_ && journal_.empty() && tables_.empty() && windows_.empty()) {
        throw Error(fmt::format("{} is not a session: it has no manifest", path),
                    "Record one with 'operf COMMAND' or 'opcontrol --start'.");
    }
}

bool SessionFiles::is_at_its_path() const {
    struct stat held{};
    struct stat named{};
    return fstat(directory_->fd(), &held) == 0 && stat(directory_->path().c_str(), &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

bool SessionFiles::has_writer() const {
    const UniqueFd manifest{
        openat(directory_->fd(), layout::manifest, O_RDONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK)};
    struct flock range{.l_type = F_RDLCK};
    return manifest && fcntl(manifest.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/// A recorder writes the manifest, the journal, the tables, the rows and then their window. Measuring in the
/// opposite order ensures that everything a row refers to is included.
bool SessionFiles::measure() {
    is_being_written_ = has_writer();
    const std::optional<std::uint64_t> first_length = length_of(layout::manifest);
    std::vector<std::string> names;
    const auto files_of = [&](layout::FileKind kind) {
        if (is_being_written_ || names.empty()) {
            names = directory_->list();
        }
        std::vector<FileLength> files;
        for (const std::string& name : names) {
            if (layout::kind_of_file(name) == kind) {
                if (const std::optional<std::uint64_t> length = length_of(name)) {
                    files.push_back({name, *length});
                }
            }
        }
        return files;
    };
    settled_lengths_.clear();
    for (const FileLength& file : files_of(layout::FileKind::windows)) {
        settled_lengths_[file.name] = file.length;
    }
    samples_ = files_of(layout::FileKind::samples);
    windows_ = files_of(layout::FileKind::windows);
    tables_ = files_of(layout::FileKind::tables);
    journal_ = files_of(layout::FileKind::journal);
    const std::optional<std::uint64_t> length = length_of(layout::manifest);
    manifest_ = length ? std::optional(FileLength{layout::manifest, *length}) : std::nullopt;
    return has_writer() == is_being_written_ && (is_being_written_ || length == first_length);
}

std::uint64_t SessionFiles::sample_bytes() const {
    std::uint64_t bytes = 0;
    for (const FileLength& file : samples_) {
        bytes += file.length;
    }
    return bytes;
}

bool SessionFiles::is_settled(const std::string& name, const Block& window) const {
    const auto found = settled_lengths_.find(name);
    return found != settled_lengths_.end() && window.offset + window.stored_size <= found->second;
}

std::optional<std::uint64_t> SessionFiles::length_of(const std::string& name) const {
    struct stat status{};
    return fstatat(directory_->fd(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0
               ? std::optional(stamp_of(status).size)
               : std::nullopt;
}

UniqueFd SessionFiles::open(const FileLength& file) const {
    try {
        return directory_->open_file(file.name, O_RDONLY);
    } catch (const Error& error) {
        if (error.error_number() != ENOENT) {
            throw;
        }
        // A recorder removes a new file again if the disk has no room for its first block.
        if (!is_being_written_ || !is_at_its_path()) {
            throw was_removed(directory_->path());
        }
        return {};
    }
}

std::vector<Damage> SessionFiles::read(const FileLength& file, const BlockVisitor& visit,
                                       std::uint64_t start) const {
    const std::string path = directory_->path_of(file.name);
    const auto charge_and_visit = [&](const Block& block) {
        charge(block, path);
        return visit(block);
    };
    const UniqueFd fd = open(file);
    return fd ? read_blocks(fd.get(), file.length, path, charge_and_visit, start) : std::vector<Damage>{};
}

void SessionFiles::read_intact(const FileLength& file, std::uint64_t begin, std::uint64_t end,
                               const BlockVisitor& visit) const {
    if (const UniqueFd fd = open(file)) {
        read_intact_blocks(fd.get(), file.length, directory_->path_of(file.name), begin, end, visit);
    }
}

void SessionFiles::check_not_removed() const {
    if (manifest_ && !directory_->contains(layout::manifest)) {
        throw was_removed(directory_->path());
    }
}

}  // namespace op
