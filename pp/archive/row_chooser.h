// Which rows of a session go into an archive.
#pragma once

#include "libop/format/sample_block.h"
#include "pp/query/selection.h"

#include <map>
#include <set>

namespace op {

/// Chooses rows as a report would, and notes the code that they refer to.
class RowChooser {
public:
    RowChooser(const Query& query, const Session& session)
        : query_(&query), session_(&session), selection_(query, session.separation(), session, texts_) {}

    bool keeps(const SampleBlock& block, const SampleRow& row, std::uint32_t recording);

    [[nodiscard]] std::uint64_t kept() const { return kept_; }
    [[nodiscard]] std::uint64_t left_out() const { return left_out_; }
    [[nodiscard]] bool lacks_callers() const { return lacks_callers_; }
    /// The images referred to, each with its sampled offsets.
    [[nodiscard]] const std::map<ImageId, std::set<FileOffset>>& images() const { return images_; }
    [[nodiscard]] const Selection& selection() const { return selection_; }

private:
    const Query* query_;
    const Session* session_;
    TextTable texts_;
    Selection selection_;
    std::map<ImageId, std::set<FileOffset>> images_;
    std::set<StackId> frames_;
    std::uint64_t kept_ = 0;
    std::uint64_t left_out_ = 0;
    bool lacks_callers_ = false;
};

}  // namespace op
