// Decides which sample rows a query keeps, and which application each is filed under.
//
// Every name and task is tested once, up front, so that a row costs only a few array lookups.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/query/query.h"
#include "pp/select/path_pattern.h"
#include "pp/select/task_selection.h"

namespace op {

class Selection {
public:
    enum class Verdict : std::uint8_t {
        dropped,
        kept,
        filed_elsewhere,  ///< Dropped, but a named program ran it: more separation would keep it.
    };

    struct Filing {
        Verdict verdict = Verdict::dropped;
        TextId application{};  ///< None if the image is its own application.
    };

    /// Adds the session's paths to `paths`, which starts empty. Throws for a tag that cannot match.
    Selection(const Query& query, const Separation& separation, const Session& session, TextTable& paths,
              OtherPaths other_paths = {});

    [[nodiscard]] bool keeps_event(std::uint32_t recording, std::uint32_t event) const {
        return events_[recording][event];
    }
    [[nodiscard]] bool keeps_task(TaskId task) const { return tasks_.keeps(task); }
    [[nodiscard]] bool keeps_cpu(std::uint32_t cpu) const;
    [[nodiscard]] Filing file(ContextId context, ImageId image) const;

    /// The names in the specification that match no path in the session.
    [[nodiscard]] const std::vector<std::string>& unmatched_names() const { return unmatched_names_; }
    /// Likewise for the items of its lists of events and tasks, each as "tag:item".
    [[nodiscard]] const std::vector<std::string>& unmatched_items() const { return unmatched_items_; }

    /// Which events it shows in place of those that were asked for.
    [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

private:
    struct ContextFacts {
        bool kept = false;
        TextId executable{};
    };

    struct ImageFacts {
        TextId path{};
        bool under_program = false;
    };

    /// Whether each TextId matches. Without patterns, every answer is `otherwise`.
    std::vector<bool> match_paths(const std::vector<PathPattern>& patterns, const TextTable& paths,
                                  bool otherwise);
    [[nodiscard]] bool keeps_paths(TextId application, TextId image) const;

    const Query* query_;
    OtherPaths other_paths_;  ///< An image can be chosen by any of its paths.
    std::vector<std::string> notices_;
    TaskSelection tasks_;
    std::vector<std::vector<bool>> events_;
    std::vector<ContextFacts> contexts_;
    std::vector<ImageFacts> images_;
    std::vector<bool> named_;
    std::vector<bool> named_as_application_;
    std::vector<bool> named_as_image_;
    std::vector<bool> excluded_;
    std::vector<std::string> unmatched_names_;
    std::vector<std::string> unmatched_items_;
};

}  // namespace op
