#include "pp/export/page_programs.h"

#include "libop/base/text.h"

#include <ranges>

namespace op {

ProgramNames::ProgramNames(const Profile& profile)
    : profile_(&profile), execs_(profile.session.tasks.id_limit()), sampled_files_(execs_.size()) {
    const Session& session = profile.session;
    for (const Task& task : session.tasks) {
        std::vector<const TaskExec*>& execs = execs_[number_of(task.process)];
        if (const TaskExec* inherited = inherited_by(task)) {
            execs.push_back(inherited);
        }
        for (const TaskExec& exec : task.execs) {
            execs.push_back(&exec);
        }
    }
    for (const Context& context : session.contexts) {
        if (!context.executable.empty()) {
            executables_.insert(context.executable);
            sampled_files_[number_of(session.tasks[context.task].process)] = base_name(context.executable);
        }
    }
}

const TaskExec* ProgramNames::inherited_by(const Task& task) const {
    if (task.id != task.process || task.kind == TaskKind::existing || task.inferred || task.folded != 0) {
        return nullptr;
    }
    const TaskId parent = profile_->session.tasks[task.creator].process;
    for (const TaskExec* exec : std::views::reverse(execs_[number_of(parent)])) {
        if (exec->time <= task.time) {
            return exec;
        }
    }
    return nullptr;
}

ProgramName ProgramNames::of(const StackEntry& stack) const {
    const Owner& owner = profile_->owners[stack.owner];
    const TaskId process = process_of_owner(profile_->session, owner);
    const std::string_view comm = profile_->texts[stack.comm];
    const std::string_view path = profile_->texts[owner.application];
    const bool is_known = executables_.contains(path);
    const std::string_view file = is_known ? base_name(path) : "";
    if (process == TaskId::none) {
        return {file.empty() ? comm : file, file};
    }
    if (!is_known) {
        return last_of(process);
    }
    // One interpreter can run several scripts in turn, which only their names tell apart.
    const TaskExec* found = nullptr;
    const std::vector<const TaskExec*>& execs = execs_[number_of(process)];
    for (const TaskExec* exec : execs) {
        if (exec->executable == path && (found == nullptr || found->comm != comm)) {
            found = exec;
        }
    }
    if (found != nullptr) {
        return {found->comm, file};
    }
    // The recording did not see this program start.
    return {execs.empty() ? std::string_view(profile_->process_names[process]) : comm, file};
}

ProgramName ProgramNames::last_of(TaskId process) const {
    const std::vector<const TaskExec*>& execs = execs_[number_of(process)];
    if (execs.empty()) {
        return {profile_->process_names[process], sampled_files_[number_of(process)]};
    }
    return {execs.back()->comm, base_name(execs.back()->executable)};
}

TaskId process_of_owner(const Session& session, const Owner& owner) {
    return owner.task != TaskId::none ? session.tasks[owner.task].process : owner.process;
}

}  // namespace op
