// The events that are specific to a CPU model, from libpfm4.
//
// The library is loaded on demand. Linking it would relocate megabytes of tables at every start.
#pragma once

#include "libop/events/event_spec.h"
#include "libop/events/event_type.h"

#include <memory>
#include <optional>

namespace op {

/// Only one may exist at a time.
class NativeEvents {
public:
    /// `machine` must outlive this. There are no events if libpfm4 is missing or does not know the CPU.
    explicit NativeEvents(const PmuCapabilities& machine);
    ~NativeEvents();
    NativeEvents(const NativeEvents&) = delete;
    NativeEvents& operator=(const NativeEvents&) = delete;

    /// Empty if the CPU has no event of that name. Throws if the event has no such mask.
    [[nodiscard]] std::optional<EventType> find(const EventSpec& spec,
                                                std::vector<std::string>& notices) const;

    /// The event's number in the CPU's manual.
    [[nodiscard]] std::optional<std::uint64_t> number_of(std::string_view name) const;

    [[nodiscard]] std::vector<std::string> names() const;
    /// The events that the kernel supports.
    [[nodiscard]] std::vector<ListedEvent> list() const;

    /// The model's name in words. Empty if there are no events.
    [[nodiscard]] std::string model_description() const { return description_; }
    /// A sentence that says why there are no events. Empty if there are some.
    [[nodiscard]] std::string unavailable_reason() const;
    /// Every value that PmuCapabilities::model can have.
    [[nodiscard]] std::vector<std::string> known_models() const { return models_; }

private:
    struct Event;

    void read_pmus();

    std::unique_ptr<void, int (*)(void*)> library_;
    const PmuCapabilities* machine_;
    std::vector<Event> events_;
    std::vector<std::string> models_;
    std::string description_;
};

}  // namespace op
