// Makes the files of an archive's copy of a session, with only the rows and the span that were chosen.
#pragma once

#include "libop/reader/native_directory.h"

namespace op {

/// Copies block by block, so that the copy of a session that is still being written ends cleanly.
class DirectoryCopy {
public:
    DirectoryCopy(NativeDirectory& source, const SessionReader::FileVisitor& visit, bool with_command_lines)
        : source_(&source),
          session_(source.session_),
          visit_(&visit),
          with_command_lines_(with_command_lines) {}

    void make(const SessionReader::RowFilter& keeps);

private:
    void finish_file(const std::string& name, const std::string& blocks);
    void copy_samples(const SessionReader::RowFilter& keeps);
    /// The blocks that `wanted` accepts, encoded again.
    [[nodiscard]] std::string intact_blocks(const FileLength& file,
                                            const std::function<bool(const Block&)>& wanted) const;
    [[nodiscard]] std::string journal(const FileLength& file) const;
    [[nodiscard]] std::string windows() const;
    [[nodiscard]] std::string manifest() const;
    [[nodiscard]] std::uint32_t first_chosen() const;
    [[nodiscard]] TaskId process_of(TaskId task) const { return session_->tasks[task].process; }

    NativeDirectory* source_;
    const Session* session_;
    const SessionReader::FileVisitor* visit_;
    bool with_command_lines_;
    std::vector<FileLength> lengths_;
    std::map<std::uint32_t, std::uint64_t> left_out_;  ///< Samples, by recording.
    std::set<TaskId> chosen_processes_;
};

}  // namespace op
