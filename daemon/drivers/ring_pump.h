// The thread that does nothing but empty the kernel's rings, so that a slow disk or a large image
// never makes them overflow.
#pragma once

#include "daemon/drivers/driver.h"
#include "daemon/drivers/pump_pace.h"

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

    /// Readable after each pass. While little happens there are none, and the caller is to audit() each
    /// second.
    [[nodiscard]] int ready_fd() const { return ready_.fd(); }

    /// Trades `batch`, whose room is reused, for all that has been read since the last call. Throws what
    /// ended the thread, if anything did.
    void take(RecordBatch& batch);

    /// With --on-overflow=block, the tasks are paused only while it is on.
    void set_sampling(bool on);

    /// Empties the rings on the caller's thread, audits the sources, and returns each event's total.
    std::vector<EventTotal> audit();

private:
    void run(const std::stop_token& stop);
    void pump_until(const std::stop_token& stop);
    void read_rings();
    [[nodiscard]] bool hardware_changed();
    void audit_sources();
    void hand_over();

    std::size_t most_waiting_samples_;
    std::size_t most_waiting_changes_;
    std::unique_ptr<OverflowBrake> brake_;  ///< Under driver_mutex_. Null where samples are dropped instead.
    Waker rings_;
    Waker ready_;
    std::mutex driver_mutex_;
    Driver driver_;
    RecordBatch fresh_;           ///< Under driver_mutex_.
    Nanoseconds pass_began_ = 0;  ///< Likewise.
    PumpPace pace_;               ///< Likewise.
    std::mutex backlog_mutex_;
    RecordBatch backlog_;
    bool is_being_taken_ = false;  ///< Since sampling began. Under backlog_mutex_.
    std::exception_ptr failure_;   ///< Likewise.
    UniqueFd device_event_count_;  ///< It moves when a CPU comes online, which then needs its events.
    std::string last_device_event_;
    std::jthread thread_;
};

}  // namespace op
