// What lay at an address of a JVM when a sample was taken.
//
// The JVM's memory is read some tens of milliseconds after each sample. Meanwhile code may have been freed or
// a class unloaded, and something else put there. So what is cached is confirmed again after each sample that
// uses it, and an address that may have changed hands at about that time has no answer.
#pragma once

#include "daemon/runtimes/jvm/vm_reader.h"
#include "libop/base/quantity.h"

#include <list>
#include <map>

namespace op {

/// `Thing` is CodeBlob or JavaMethod.
template <class Thing>
class VmHistory {
public:
    explicit VmHistory(VmReader& reader) : reader_(&reader) {}

    /// Null if unknown. What it points to lasts until the next sample.
    const std::shared_ptr<const Thing>& find(const Sample& sample, std::uint64_t address) {
        if (sample.time > checked_at_) {
            check_recent(sample);
        }
        Sighting* current = current_at(address);
        if (current != nullptr && sample.time > reader_->sure_until(*current->thing, current->last_seen)) {
            confirm(sample, {current});
            current = current_at(address);
        }
        if (current != nullptr && sample.time >= current->since) {
            current->last_used = sample.time;
            return current->thing;
        }
        if (const Sighting* former = former_at(address, sample.time)) {
            return former->thing;
        }
        current = current != nullptr ? current : read(sample, address);
        return current != nullptr && sample.time >= current->since ? current->thing : unknown_;
    }

private:
    struct Sighting {
        std::shared_ptr<const Thing> thing;
        Nanoseconds since = 0;  ///< Before then, something else may have been there.
        Nanoseconds last_seen = 0;
        Nanoseconds last_used = 0;
        Nanoseconds gone_at = 0;
    };

    Sighting* current_at(std::uint64_t address) {
        const auto found = current_.upper_bound(address);
        return found != current_.end() && found->second.thing->start <= address ? &found->second : nullptr;
    }

    const Sighting* former_at(std::uint64_t address, Nanoseconds time) const {
        const auto found = std::ranges::find_if(former_, [&](const Sighting& one) {
            return one.thing->start <= address && address < one.thing->end && one.since <= time &&
                   time <= one.last_seen;
        });
        return found != former_.end() ? &*found : nullptr;
    }

    void retire(Sighting& sighting) {
        const std::uint64_t key = sighting.thing->end;
        sighting.gone_at = record_clock_now();
        former_.push_back(std::move(sighting));
        current_.erase(key);
    }

    /// If the JVM has gone, they are taken to have stayed, unless it was freeing their like.
    void confirm(const Sample& sample, const std::vector<Sighting*>& sightings) {
        std::vector<std::shared_ptr<const Thing>> things(sightings.size());
        std::ranges::transform(sightings, things.begin(), &Sighting::thing);
        const Nanoseconds now = record_clock_now();
        const auto verdicts =
            reader_->call(sample, [things](const ProcessMemory& memory, const VmLayout& vm) {
                std::vector<bool> are_there;
                are_there.reserve(things.size());
                for (const auto& thing : things) {
                    are_there.push_back(thing->is_still_there(memory, vm));
                }
                return are_there;
            });
        for (std::size_t i = 0; i < sightings.size(); ++i) {
            Sighting& sighting = *sightings[i];
            if (verdicts && !(*verdicts)[i]) {
                retire(sighting);
            } else if (verdicts) {
                sighting.last_seen = now;
            } else if (sighting.last_seen <
                       std::max(reader_->last_freed(*sighting.thing),
                                reader_->sure_since(*sighting.thing) + 100 * millisecond)) {
                sighting.last_seen = 0;  // It answers for no time, but frames may still point to it.
                retire(sighting);
            }
        }
    }

    /// One call confirms all that the next samples are likely to need.
    void check_recent(const Sample& sample) {
        constexpr Nanoseconds recent = 150 * millisecond;
        checked_at_ = record_clock_now();
        former_.remove_if([&](const Sighting& one) { return one.gone_at + second < sample.time; });
        // The oldest go first if there are too many.
        const Nanoseconds kept = bytes_held_ > max_bytes ? second : minute;
        std::erase_if(current_,
                      [&](const auto& entry) { return entry.second.last_used + kept < sample.time; });
        std::vector<Sighting*> wanted;
        bytes_held_ = 0;
        for (auto& [end, sighting] : current_) {
            bytes_held_ += sighting.thing->bytes_held();
            if (sighting.last_used + recent > sample.time &&
                sample.time > reader_->sure_until(*sighting.thing, sighting.last_seen)) {
                wanted.push_back(&sighting);
            }
        }
        if (!wanted.empty()) {
            confirm(sample, wanted);
        }
    }

    Sighting* read(const Sample& sample, std::uint64_t address) {
        const Nanoseconds now = record_clock_now();
        const auto read_there = [address](const ProcessMemory& memory, const VmLayout& vm) {
            return Thing::read(memory, vm, address);
        };
        const std::shared_ptr<const Thing> thing =
            bytes_held_ < 2 * max_bytes ? reader_->call(sample, read_there).value_or(nullptr) : nullptr;
        if (!thing) {
            return nullptr;
        }
        for (auto next = current_.upper_bound(thing->start);
             next != current_.end() && next->second.thing->start < thing->end;
             next = current_.upper_bound(thing->start)) {
            retire(next->second);
        }
        Nanoseconds since = reader_->sure_since(*thing);
        for (const Sighting& one : former_) {
            // One that had not run for a while is no likelier than any that we never saw.
            if (one.thing->start < thing->end && thing->start < one.thing->end &&
                one.last_seen + second > now) {
                since = std::max(since, one.gone_at);
            }
        }
        bytes_held_ += thing->bytes_held();
        return &(current_[thing->end] = {thing, since, now, sample.time});
    }

    static constexpr std::size_t max_bytes = std::size_t{24} << 20U;

    VmReader* reader_;
    std::map<std::uint64_t, Sighting> current_;  ///< By their ends.
    std::list<Sighting> former_;
    Nanoseconds checked_at_ = 0;
    std::size_t bytes_held_ = 0;
    std::shared_ptr<const Thing> unknown_;
};

}  // namespace op
