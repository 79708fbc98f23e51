#include "daemon/drivers/kernel_records.h"

#include "daemon/records/record_cursor.h"
#include "module/opkin_records.h"

namespace op {
namespace {

std::string comm_from(const char* comm) {
    return {comm, strnlen(comm, OPKIN_COMM_SIZE)};
}

TaskCreated decode(const opkin_create& record) {
    TaskCreated created{
        .creator = {record.creator_pid, record.creator_tid},
        .task = {record.pid, record.tid},
        .clone_flags = record.clone_flags,
        .kernel_thread = (record.flags & OPKIN_CREATE_KERNEL_THREAD) != 0,
        .cgroup = record.cgroup,
        .comm = comm_from(record.comm),
    };
    if (record.system_call >= 0) {
        created.system_call = static_cast<std::uint32_t>(record.system_call);
    }
    return created;
}

}  // namespace

std::optional<Change> decode_task_record(std::string_view record) {
    const auto header = RecordCursor(record).take<opkin_header>();
    RecordCursor fields(record);
    switch (header.type) {
        case OPKIN_RECORD_CLONE:
        case OPKIN_RECORD_FORK:
        case OPKIN_RECORD_VFORK:
            return Change{header.time, decode(fields.take<opkin_create>())};
        case OPKIN_RECORD_EXEC: {
            const auto exec = fields.take<opkin_exec>();
            return Change{header.time, ExecFinished{exec.pid, exec.old_tid, exec.cgroup, comm_from(exec.comm),
                                                    std::string(fields.take_bytes(exec.arguments_size)),
                                                    (exec.flags & OPKIN_TASK_OWN_ROOT) != 0}};
        }
        case OPKIN_RECORD_EXIT: {
            const auto exit = fields.take<opkin_exit>();
            return Change{header.time, TaskExited{{exit.pid, exit.tid},
                                                  header.cpu,
                                                  exit.wait_status,
                                                  exit.cgroup,
                                                  (exit.flags & OPKIN_TASK_OWN_ROOT) != 0}};
        }
        default:
            return std::nullopt;
    }
}

}  // namespace op
