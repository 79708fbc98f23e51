// The members of the JSON report for --waits and --critical-path.
#include "pp/export/exports.h"
#include "pp/output/json_writer.h"
#include "pp/profile/family.h"
#include "pp/waits/critical_path.h"
#include "pp/waits/wait_list.h"

namespace op {
namespace {

void write_waker(JsonWriter& json, const WakerName& waker) {
    json.member("kind", name_of(waker.kind));
    json.member("comm", waker.comm);
    json.member("symbol", waker.symbol);
}

}  // namespace

void write_waits(JsonWriter& json, const Profile& profile) {
    json.objects("waits", list_waits(profile), [&](const WaitRow& row) {
        if (!row.host.empty()) {
            json.member("host", row.host);
        }
        json.member("comm", row.comm);
        json.member("symbol", row.symbol);
        json.member("image", profile.session.images[row.image].path);
        json.member("reason", name_of(row.reason));
        json.member("idle", row.is_idle);
        json.member("threads", row.threads != 0 ? std::optional(row.threads) : std::nullopt);
        json.member("weight", row.weight);
        json.member("not_woken_weight", row.not_woken);
        json.objects("callers", row.callers, [&](const CallerShare& caller) {
            json.member("symbols", caller.names);
            json.member("weight", caller.weight);
        });
        json.objects("wakers", row.wakers, [&](const WakerShare& waker) {
            write_waker(json, waker.name);
            json.member("weight", waker.weight);
            json.member("stack", names_from(profile, waker.stack.innermost));
        });
    });
}

void write_critical_path(JsonWriter& json, const Profile& profile) {
    const CriticalPath path = find_critical_path(profile);
    json.objects("critical_path", path.steps, [&](const PathStep& step) {
        json.member("recording", path.recording);
        json.member("task", number_of(step.task));
        json.member("tid", tid_of(profile.session, step.task));
        json.member("comm", step.comm);
        json.member("state", name_of(step.state));
        json.member("start_ns", step.start);
        json.member("end_ns", step.end);
        json.objects("functions", step.functions, [&](const FunctionTime& function) {
            json.member("symbol", function.symbol);
            json.member("weight", function.time);
        });
        if (step.state == TaskState::blocked) {
            json.member("reason", name_of(profile.session.causes[step.cause].reason));
            json.object("waker", [&] { write_waker(json, waker_of(profile, step.cause)); });
        }
    });
}

}  // namespace op
