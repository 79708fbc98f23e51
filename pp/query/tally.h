// The one pass over a session's sample rows. It sums those that a query keeps by image and offset, so
// that the slow work of naming is done once for each address and not for each row.
#pragma once

#include "libop/reader/session_reader.h"
#include "pp/profile/ordered_map.h"
#include "pp/query/packed_counts.h"
#include "pp/query/selection.h"

namespace op {

struct TallyKey {
    FileOffset offset;  ///< 0 if the query goes no deeper than images.
    OwnerId owner{};    ///< In Tally::owners.
    std::uint32_t event = 0;

    friend bool operator==(const TallyKey&, const TallyKey&) = default;
};

/// No two have the same key.
using ImageTally = PackedCounts<TallyKey>;

struct StackTallyKey {
    FileOffset offset;
    ImageId image{};
    StackId callers{};
    ContextId context{};  ///< The first context with the same executable and comm.
    OwnerId owner{};
    std::uint32_t event = 0;
    std::uint32_t recording = 0;
    std::uint32_t slot = 0;
    /// Set for a wait, whose `callers` are its whole stack. All waits have one unless the query asks for
    /// causes.
    CauseId cause{};

    friend bool operator==(const StackTallyKey&, const StackTallyKey&) = default;
};

/// An event, and the fields of an owner that columns can distinguish.
struct ClassKey {
    std::uint32_t event = 0;
    TaskId process{};
    TaskId task{};
    std::uint32_t cpu = no_cpu;

    friend bool operator==(const ClassKey&, const ClassKey&) = default;
};

struct Tally {
    IdTable<OwnerId, Owner> owners;         ///< `application` is none where the image is its own.
    std::vector<ImageTally> images;         ///< By ImageId. With stacks, only anonymous code is in here.
    PackedCounts<StackTallyKey> stacks;     ///< If the query asks for stacks. A key can come again.
    OrderedMap<StackTallyKey, Count> arcs;  ///< Unless it asks for inlined frames.

    // From --wall.
    OrderedMap<StackTallyKey, Count> late_wakes;  ///< If the query asks for causes.
    std::vector<Nanoseconds> awaited;             ///< Likewise. See WaitProfile.
    std::vector<std::pair<Span, StackId>> spans;  ///< If it asks for those. Their askers are still stacks.
    std::vector<TaskTimes> task_times;            ///< By task id, if it counts tasks.

    Timeline timeline;  ///< Empty unless the query asks for times.

    OrderedMap<ClassKey, Count> unfiltered;  ///< All the samples of the chosen events.
    std::uint64_t samples_read = 0;
    std::uint64_t samples_filed_elsewhere = 0;
    std::vector<bool> sampled_images;       ///< By ImageId, kept or not.
    std::vector<std::uint64_t> idle_cpus;   ///< Named by the specification, but in no row.
    std::vector<bool> matching_recordings;  ///< See Profile.
    std::vector<bool> sampled_contexts;     ///< By ContextId, kept or not.
};

/// `detail` says which fields owners distinguish. Cgroups and hosts are added to `texts`.
[[nodiscard]] Tally tally_samples(SessionReader& reader, const Selection& selection, const Grouping& detail,
                                  const Query& query, TextTable& texts);

/// Resets the fields of `owner` that `detail` does not distinguish.
[[nodiscard]] Owner coarsen(const Owner& owner, const Grouping& detail);

/// Gives equal owners one id.
class OwnerIndex {
public:
    explicit OwnerIndex(IdTable<OwnerId, Owner>& owners) : owners_(&owners) {}

    OwnerId operator()(const Owner& owner) {
        OwnerId& id = ids_[owner];
        if (id == OwnerId::none) {
            id = owners_->add(owner);
        }
        return id;
    }

private:
    IdTable<OwnerId, Owner>* owners_;
    HashMap<Owner, OwnerId> ids_;
};

}  // namespace op
