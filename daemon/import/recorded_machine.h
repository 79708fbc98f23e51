// When and where perf made a recording, as far as that decides which of this machine's files can be believed.
#pragma once

#include "daemon/perf_data/survey.h"

namespace op {

class RecordedMachine {
public:
    /// The pipeline's time for the first record. Those of the existing processes lie before it.
    static constexpr Nanoseconds origin = second;

    RecordedMachine(const PerfFile& file, const Survey& survey);

    [[nodiscard]] Nanoseconds pipeline_time(Nanoseconds recorded) const {
        return origin + std::max(recorded, first_) - first_;
    }
    /// Without `perf record -k` it is reckoned back from the file's time, and so errs only by being late.
    [[nodiscard]] Nanoseconds wall_time(Nanoseconds pipeline_time) const {
        return start_wall_time_ + std::max(pipeline_time, origin) - origin;
    }
    /// On the wall clock: when perf wrote its last byte, or else when the file was copied.
    [[nodiscard]] Nanoseconds written_at() const { return written_at_; }

    /// By its host name. Both are false if the file has none.
    [[nodiscard]] bool is_this_one() const { return is_this_one_; }
    [[nodiscard]] bool is_another() const { return is_another_; }
    [[nodiscard]] bool has_our_release() const { return has_our_release_; }
    [[nodiscard]] bool is_of_this_boot() const {
        return is_this_one_ && has_our_release_ &&
               start_wall_time_ > wall_clock_now() - read_clock(CLOCK_BOOTTIME);
    }
    /// By build ID.
    [[nodiscard]] bool has_our_kernel() const { return has_our_kernel_; }
    /// Empty if the file has none.
    [[nodiscard]] const std::string& kernel_build_id() const { return kernel_build_id_; }

private:
    Nanoseconds first_;
    Nanoseconds written_at_;
    Nanoseconds start_wall_time_ = 0;
    std::string kernel_build_id_;
    bool is_this_one_ = false;
    bool is_another_ = false;
    bool has_our_release_ = false;
    bool has_our_kernel_ = false;
};

/// Perf adds the name of a symbol, whose address is the mapping's offset.
inline constexpr std::string_view kernel_mapping_prefix = "[kernel.kallsyms]";

}  // namespace op
