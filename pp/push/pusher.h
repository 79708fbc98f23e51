// Sends what a session directory has, and a fleet lacks.
#pragma once

#include "libop/base/file_stamp.h"
#include "pp/push/fleet_link.h"

namespace op::fleet {

struct PushOptions {
    std::string session_dir;
    std::string host;  ///< In place of the recorded one.
    std::map<std::string, std::string> labels;
    bool whole_minutes = false;
};

struct PushOutcome {
    std::uint64_t samples = 0;  ///< That the fleet did not have.
    std::uint64_t unsent = 0;   ///< That were found to have been pruned.
    std::size_t inserts = 0;
    bool has_unread_session = false;
};

class Pusher {
public:
    Pusher(PushOptions options, LinkOptions link)
        : options_(std::move(options)), link_options_(std::move(link)) {}

    /// Throws if the fleet fails. A session that cannot be read gets a warning. `interval` is how soon the
    /// next call will come.
    PushOutcome push(Nanoseconds interval);

    /// Whether a recording has begun or ended since the last push(). It costs little.
    [[nodiscard]] bool has_news() const { return manifests() != seen_manifests_; }

private:
    using Manifests = std::map<std::string, FileStamp>;

    [[nodiscard]] Manifests manifests() const;
    /// These return true once nothing more can come of it.
    bool push_session(const std::string& path, FleetLink& link);
    bool push_recording(const LocalSession& session, const PushedRecording& recording, FleetLink& link);
    [[nodiscard]] SourceRow source_of(const PushedRecording& recording) const;
    void warn_once(const std::string& message);

    PushOptions options_;
    LinkOptions link_options_;
    std::unique_ptr<FleetLink> link_;
    Nanoseconds linked_at_ = 0;
    ImageCache images_{16, {}};
    Manifests seen_manifests_;
    Manifests finished_;  ///< The sessions that have been sent whole.
    std::set<std::string> warned_;

    Nanoseconds interval_ = 0;
    PushOutcome outcome_;
};

}  // namespace op::fleet
