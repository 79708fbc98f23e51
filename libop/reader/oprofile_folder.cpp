#include "libop/reader/oprofile_folder.h"

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/oprofile/oprofile_file.h"
#include "libop/oprofile/oprofile_session.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

class OProfileFolder : public FolderReader {
public:
    OProfileFolder(Session& session, std::string path) : session_(&session), path_(std::move(path)) {}

    void describe_times(std::vector<WallSpan>&, PrunedPart&) const override { throw no_times_in(path_); }

    bool load(MergeIndex& shared, const std::vector<WallSpan>&) override {
        stored_ = read_oprofile_session(path_);
        merger_ = std::make_unique<RecordingMerger>(*session_, shared, stored_.recording);
        session_->recordings.back().state = RecordingState::finished;
        merger_->add(stored_.journal);
        merger_->add(stored_.tables);
        merger_->add(stored_.window);
        merger_->add_images("");
        std::ranges::for_each(stored_.warnings, [&](const Warning& warning) { session_->warn(warning); });
        return true;
    }

    void read_samples(const SessionReader::SampleVisitor& visit) override {
        Progress progress("reading samples", stored_.files.size());
        for (auto& [name, block] : stored_.files) {
            progress.advance();
            if (!block.rows.empty() && merger_->translate(block)) {
                visit(block, merger_->index());
            }
        }
    }

    /// A file's rows differ only in their addresses, so it is copied whole or not at all.
    void copy(const SessionReader::RowFilter& keeps, const SessionReader::FileVisitor& visit, bool) override {
        Progress progress("copying samples", stored_.files.size());
        for (OProfileSession::File& file : stored_.files) {
            progress.advance();
            const auto is_kept = [&](const SampleRow& row) {
                return keeps(file.block, row, merger_->index());
            };
            if (!file.block.rows.empty() &&
                (!merger_->translate(file.block) || std::ranges::count_if(file.block.rows, is_kept) == 0)) {
                continue;
            }
            // One that cannot be read has had its warning.
            if (const auto content = read_file(path_ + "/" + file.name, largest_oprofile_file)) {
                visit(file.name, *content);
            }
        }
    }

private:
    Session* session_;
    std::string path_;
    OProfileSession stored_;
    std::unique_ptr<RecordingMerger> merger_;
};

}  // namespace

std::unique_ptr<FolderReader> open_oprofile_folder(Session& session, const std::string& path) {
    return std::make_unique<OProfileFolder>(session, path);
}

Error no_times_in(const std::string& path) {
    return Error(fmt::format("{} was recorded by OProfile, which kept no times", path),
                 "Leave time: out, or record again with opkin.");
}

}  // namespace op
