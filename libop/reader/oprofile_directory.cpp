// Reads one of OProfile's sessions into a Session.

#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/progress.h"
#include "libop/images/image_search.h"
#include "libop/oprofile/oprofile_file.h"
#include "libop/oprofile/oprofile_session.h"
#include "libop/reader/directory_reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

class OProfileDirectory : public DirectoryReader {
public:
    OProfileDirectory(Session& session, std::string path, std::shared_ptr<const OProfileSession> stored)
        : session_(&session), path_(std::move(path)), stored_(std::move(stored)) {}

    void describe_times(std::vector<WallSpan>&, PrunedPart&) const override {
        require_times(oprofile_driver, path_);
    }

    bool load(MergeIndex& shared, const std::vector<WallSpan>&) override {
        if (!shared.keeps(stored_->recording)) {
            return false;
        }
        merger_ = std::make_unique<RecordingMerger>(*session_, shared, stored_->recording);
        session_->recordings.back().state = RecordingState::finished;
        merger_->add(stored_->journal);
        merger_->add(stored_->tables);
        merger_->add(stored_->window);
        merger_->add_images("");
        std::ranges::for_each(stored_->warnings, [&](const Warning& warning) { session_->warn(warning); });
        return true;
    }

    void read_samples(const SessionReader::SampleVisitor& visit) override {
        Progress progress = Progress::nested("reading samples", stored_->files.size());
        for (const OProfileSession::File& file : stored_->files) {
            progress.advance();
            if (SampleBlock block = file.block; !block.rows.empty() && merger_->translate(block)) {
                visit(block, merger_->index());
            }
        }
    }

    /// A file's rows differ only in their addresses, so it is copied whole or not at all.
    void copy(const SessionReader::RowFilter& keeps, const SessionReader::FileVisitor& visit, bool) override {
        Progress progress = Progress::nested("copying samples", stored_->files.size());
        for (OProfileSession::File file : stored_->files) {  // A copy, since translating changes it.
            progress.advance();
            const auto is_kept = [&](const SampleRow& row) {
                return keeps(file.block, row, merger_->index());
            };
            if (!file.block.rows.empty() &&
                (!merger_->translate(file.block) || std::ranges::count_if(file.block.rows, is_kept) == 0)) {
                continue;
            }
            // One that cannot be read has had its warning.
            if (const auto content = read_file(path_ + "/" + file.name, max_oprofile_file_size)) {
                visit(file.name, *content);
            }
        }
        visit("stats/", {});  // A session without samples is recognised by this directory alone.
    }

private:
    Session* session_;
    std::string path_;
    std::shared_ptr<const OProfileSession> stored_;
    std::unique_ptr<RecordingMerger> merger_;
};

}  // namespace

OpenDirectory open_oprofile_directory(const std::string& path) {
    const auto stored = std::make_shared<const OProfileSession>(read_oprofile_session(path));
    return [path, stored](Session& session) {
        return std::make_unique<OProfileDirectory>(session, path, stored);
    };
}

void require_times(std::string_view driver, const std::string& path) {
    if (driver == oprofile_driver) {
        throw Error(fmt::format("{} was recorded by OProfile, which kept no times", path),
                    "Leave time: out, or record again with opkin.");
    }
}

void add_oprofile_limits(Session& session, const ImageSearch* search) {
    bool has_oprofile_part = false;
    for (StoredRecording& recording : session.recordings) {
        if (recording.driver == oprofile_driver) {
            has_oprofile_part = true;
            recording.limits = {.has_exits = false,
                                .why_empty = "OProfile wrote none",
                                .cure_if_empty = "Record it again, for longer."};
        }
        if (recording.has_arcs) {
            recording.limits.why_no_stacks =
                "OProfile recorded only pairs of caller and callee, not call stacks, so no "
                "callers are shown; 'opreport --callgraph' shows the pairs";
        }
    }
    if (search != nullptr && search->trust_binaries && !has_oprofile_part) {
        session.warn({"unused-option",
                      "--trust-binaries applies only to OProfile's sessions; here, a binary "
                      "must have the content that was recorded"});
    }
}

}  // namespace op
