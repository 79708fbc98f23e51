#include "pp/view/saving.h"

#include "libop/base/file_io.h"
#include "libop/base/shell_word.h"
#include "libop/base/text.h"
#include "pp/output/plain_text.h"
#include "pp/view/child_program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <set>

namespace op {
namespace {

/// Those of the picked tasks that have samples.
std::string picked_pids(const Scene& scene) {
    const Choice choice = scene.picks.choice_in(scene.profile());
    std::set<std::uint32_t> pids;
    for (const Task& task : scene.profile().session.tasks) {
        if (choice.has(task.id) && scene.costs.tasks[number_of(task.id)] != 0) {
            pids.insert(task.pid);
        }
    }
    return fmt::format("{}", fmt::join(pids, ","));
}

Arguments words_for(const ViewSource& source, const Scene& scene) {
    const Picks& picks = scene.picks;
    Arguments words = source.words;
    // The items of one tag would add to each other.
    const auto narrow = [&](const std::string& tag, const std::string& item) {
        std::erase_if(words, [&](const std::string& word) { return word.starts_with(tag); });
        words.push_back(tag + item);
    };
    if (picks.task && !picks.task->is_thread && !source.query.specification.subtrees.empty()) {
        narrow("tgid:", picked_pids(scene));  // It may be an ancestor of the subtrees that were typed.
    } else if (picks.task) {
        narrow(picks.task->is_thread ? "tid:" : "subtree:", std::to_string(picks.task->tid));
    }
    if (!picks.image.empty()) {
        narrow("lib-image:", replaced(picks.image, ",", "\\,"));
    }
    if (source.is_live || scene.profile().session.span) {
        words.push_back("time:" + scene.snapshot->span());
    }
    return words;
}

}  // namespace

std::string save_scene(const ViewSource& source, const Scene& scene, std::string directory) {
    if (scene.costs.whole.samples == 0) {
        throw Error("No samples are shown, so nothing was saved.");
    }
    if (const char* home = std::getenv("HOME"); home != nullptr && directory.starts_with("~/")) {
        directory.replace(0, 1, home);
    }
    Arguments arguments{"--output-directory=" + directory};
    if (!source.query.session_dir.empty()) {
        arguments.push_back("--session-dir=" + source.query.session_dir);
    }
    if (source.query.exclude_dependent) {
        arguments.emplace_back("--exclude-dependent");
    }
    std::ranges::move(words_for(source, scene), std::back_inserter(arguments));
    const UniqueFd said{memfd_create("oparchive", MFD_CLOEXEC)};
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(start_sibling("oparchive", arguments, said.get(), said.get()), &status, 0));
    if (status != 0) {
        const std::string text = read_at(said.get(), 0, 65536);
        const std::size_t last = text.rfind("oparchive: ");
        throw Error(
            replaced(trim(std::string_view(text).substr(last != std::string::npos ? last : 0)), "\n ", "."));
    }
    return fmt::format("Saved{}. Read it with: opreport --tui {}",
                       source.query.filters_symbols() ? ", with the functions that -i and -e leave out" : "",
                       shell_word("archive:" + directory));
}

}  // namespace op
