#include "pp/report/fields.h"

#include "libop/base/text.h"
#include "pp/report/text_parts.h"

#include <algorithm>

namespace op {
namespace {

std::string task_number(TaskId task, std::uint32_t number) {
    return task == TaskId::none ? "-" : std::to_string(number);
}

std::string cgroup_label(const Profile& profile, const Owner& owner) {
    return owner.cgroup == TextId::none ? "[unknown]" : printable(profile.texts[owner.cgroup]);
}

}  // namespace

void FieldLine::add(std::string_view field, std::size_t width) {
    text_.append(padding_, ' ');
    text_ += field;
    padding_ = field.size() < width ? width - field.size() : 1;
}

std::vector<GroupField> group_fields(const Profile& profile, const Grouping& grouping) {
    std::vector<GroupField> fields;
    if (grouping.process) {
        fields.push_back({"pid", 9, [&profile](const Owner& owner) {
                              return task_number(owner.process, profile.session.tasks[owner.process].pid);
                          }});
    }
    if (grouping.thread) {
        fields.push_back({"tid", 9, [&profile](const Owner& owner) {
                              return task_number(owner.task, profile.session.tasks[owner.task].tid);
                          }});
    }
    if (grouping.process) {
        fields.push_back(
            {"comm", 17, [&profile](const Owner& owner) { return printable(profile.name_of(owner)); }});
    }
    if (grouping.cpu) {
        fields.push_back({"cpu", 5, [](const Owner& owner) { return cpu_label(owner.cpu); }});
    }
    if (grouping.cgroup) {
        std::size_t longest = std::string_view("cgroup").size();
        for (const Owner& owner : profile.owners) {
            longest = std::max(longest, cgroup_label(profile, owner).size());
        }
        fields.push_back(
            {"cgroup", longest + 2, [&profile](const Owner& owner) { return cgroup_label(profile, owner); }});
    }
    return fields;
}

}  // namespace op
