#include "pp/view/saving.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/output/plain_text.h"
#include "pp/view/child_program.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>

namespace op {
namespace {

/// Up to the last window that is shown, though the recorder may have gone on since.
std::string time_word(const Session& session) {
    WallSpan span{UINT64_MAX, 0};
    for (const StoredRecording& recording : session.recordings) {
        for (const WindowSpan& window : recording.windows) {
            span = {std::min(span.from, window.start_wall_time),
                    std::max(span.to, window.start_wall_time + window.length)};
        }
    }
    // A span takes in every window that it touches.
    const Nanoseconds margin = span.from < span.to ? std::min(5 * millisecond, (span.to - span.from) / 4) : 0;
    return fmt::format("time:{}..{}", wall_time_text(span.from + margin), wall_time_text(span.to - margin));
}

Arguments words_for(const ViewSource& source, const Scene& scene) {
    const Picks& picks = scene.picks;
    Arguments words = source.words;
    // The items of one tag would add to each other.
    const auto narrow = [&](const std::string& tag, const std::string& item) {
        std::erase_if(words, [&](const std::string& word) { return word.starts_with(tag); });
        words.push_back(tag + item);
    };
    if (picks.task) {
        narrow(picks.task->is_thread ? "tid:" : "subtree:", std::to_string(picks.task->tid));
    }
    if (!picks.image.empty()) {
        narrow("lib-image:", replaced(picks.image, ",", "\\,"));
    }
    if (source.is_live || scene.profile().session.span) {
        words.push_back(time_word(scene.profile().session));
    }
    return words;
}

}  // namespace

void save_scene(const ViewSource& source, const Scene& scene, const std::string& directory) {
    Arguments arguments{"--output-directory=" + directory};
    if (!source.query.session_dir.empty()) {
        arguments.push_back("--session-dir=" + source.query.session_dir);
    }
    std::ranges::move(words_for(source, scene), std::back_inserter(arguments));
    const UniqueFd said{memfd_create("oparchive", MFD_CLOEXEC)};
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(start_sibling("oparchive", arguments, said.get()), &status, 0));
    if (status != 0) {
        const std::string text = read_at(said.get(), 0, 65536);
        const std::size_t last = text.rfind("oparchive: ");
        throw Error(
            replaced(trim(std::string_view(text).substr(last != std::string::npos ? last : 0)), "\n ", "."));
    }
}

}  // namespace op
