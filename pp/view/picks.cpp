#include "pp/view/picks.h"

#include <algorithm>

namespace op {

FunctionKey FunctionKey::of(const Profile& profile, const Place& place) {
    const Function& function = profile.functions[place.function];
    FunctionKey key{profile.session.images[place.image].path, function.name};
    if (std::ranges::any_of(profile.places, [&](const Place& other) {
            return other.function != place.function && key.is(profile, other);
        })) {
        key.address = function.address;
    }
    return key;
}

bool FunctionKey::is(const Profile& profile, const Place& place) const {
    const Function& function = profile.functions[place.function];
    return function.name == name && address.value_or(function.address) == function.address &&
           profile.session.images[place.image].path == image;
}

TaskKey TaskKey::of(const Session& session, const Task& task, bool is_thread) {
    const bool is_known = task.recording < session.recordings.size();
    return {is_known ? session.recordings[task.recording].start_wall_time : 0, task.time, task.tid,
            is_thread};
}

Choice Picks::choice_in(const Profile& profile) const {
    const Session& session = profile.session;
    Choice choice{.column = UINT32_MAX, .image = image};
    for (std::uint32_t column = 0; column < profile.columns.size(); ++column) {
        choice.column = session.events[profile.columns[column].event].name == event ? column : choice.column;
    }
    if (task) {
        choice.tasks.resize(session.tasks.id_limit());
        for (const Task& other : session.tasks) {
            choice.tasks[number_of(other.id)] =
                TaskKey::of(session, other, task->is_thread) == *task ||
                (!task->is_thread &&
                 (choice.tasks[number_of(other.creator)] || choice.tasks[number_of(other.process)]));
        }
    }
    return choice;
}

}  // namespace op
