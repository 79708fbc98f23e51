#include "daemon/import/recorded_machine.h"

#include "daemon/kernel/vmlinux.h"

#include <sys/utsname.h>

namespace op {

RecordedMachine::RecordedMachine(const PerfFile& file, const Survey& survey)
    : first_(survey.first), written_at_(file.modified), kernel_build_id_(file.header.kernel_build_id) {
    const PerfHeader& header = file.header;
    start_wall_time_ = written_at_ - std::min(written_at_, survey.last - survey.first);
    if (header.clock && survey.first != 0) {
        start_wall_time_ = header.clock->wall_time + (survey.first - header.clock->record_time);
    }
    constexpr Nanoseconds max_wall_time = Nanoseconds{1} << 62U;
    start_wall_time_ = std::min(start_wall_time_, max_wall_time);

    for (const CodeMapped& mapped : survey.kernel_mappings) {
        if (mapped.path.starts_with(kernel_mapping_prefix) && !mapped.build_id.empty()) {
            kernel_build_id_ = mapped.build_id;
        }
    }
    utsname system{};
    uname(&system);
    is_this_one_ = !header.host.empty() && header.host == system.nodename;
    is_another_ = !header.host.empty() && !is_this_one_;
    has_our_release_ = header.kernel_release == system.release && header.architecture == system.machine;
    has_our_kernel_ =
        !kernel_build_id_.empty() && is_same_build_id(kernel_build_id_, running_kernel_build_id());
}

}  // namespace op
