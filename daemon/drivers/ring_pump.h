// The thread that does nothing but empty the kernel's rings, so that a slow disk or a large image
// never makes them overflow.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/drivers/pump_pace.h"
#include "daemon/system/priority.h"

#include <functional>
#include <mutex>
#include <thread>

namespace op {

class OverflowBrake;

class RingPump {
public:
    using OpenDriver = std::function<Driver(const CaptureOptions&, const Target&, const Waker&)>;

    RingPump(const CaptureOptions& options, const Target& target, const OpenDriver& open = open_driver);
    ~RingPump();
    RingPump(const RingPump&) = delete;
    RingPump& operator=(const RingPump&) = delete;

    [[nodiscard]] const DriverInfo& info() const { return driver_.info; }

    [[nodiscard]] bool is_blocked() const { return driver_.sampler->is_blocked(); }

    /// Null if the kernel follows no family. It may be used while the rings are being read.
    [[nodiscard]] KernelFamily* kernel_family() const { return driver_.family; }

    [[nodiscard]] const std::vector<KernelPythons*>& pythons() const { return driver_.pythons; }

    /// Null without --wall. Likewise.
    [[nodiscard]] WaitSource* waits() const { return driver_.waits.get(); }

    /// Readable after each pass. An idle pump makes few passes, so the caller must audit() every second.
    [[nodiscard]] int ready_fd() const { return ready_.fd(); }

    /// Swaps `batch` for all that has been read since the last call, reusing its memory. Rethrows any
    /// exception that ended the thread.
    void take(RecordBatch& batch);

    /// With --on-overflow=block, the tasks are paused only while sampling is on.
    void set_sampling(bool on);

    /// Empties the rings on the caller's thread, asks the kernel for losses, and returns each event's total.
    std::vector<EventTotal> audit();

private:
    void run(const std::stop_token& stop);
    void pump_until(const std::stop_token& stop);
    void read_rings();
    [[nodiscard]] bool hardware_changed();
    void audit_sources();
    void move_to_backlog();

    CrowdWatch crowd_;  ///< First, as opening the driver is slow in a crowd too.
    std::size_t max_backlog_samples_;
    std::size_t max_backlog_changes_ = std::size_t{1} << 18U;  ///< About 32 MB.
    std::unique_ptr<OverflowBrake> brake_;  ///< Under driver_mutex_. Null unless --on-overflow=block.
    Waker rings_;
    Waker ready_;
    std::mutex driver_mutex_;
    Driver driver_;
    RecordBatch pass_;            ///< Under driver_mutex_.
    Nanoseconds pass_began_ = 0;  ///< Likewise.
    PumpPace pace_;               ///< Likewise.
    std::mutex backlog_mutex_;
    RecordBatch backlog_;
    bool was_taken_ = false;      ///< Since set_sampling(). Under backlog_mutex_.
    std::exception_ptr failure_;  ///< Likewise.
    UniqueFd uevent_seqnum_;      ///< Changes when a CPU comes online and needs its events opened.
    std::string last_uevent_;
    std::jthread thread_;
};

}  // namespace op
