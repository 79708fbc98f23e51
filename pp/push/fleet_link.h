// oppush's side of a fleet: finds a server that answers, and sends it rows and the names that they need.
#pragma once

#include "pp/fleet/schema.h"
#include "pp/push/batch.h"

namespace op::fleet {

struct LinkOptions {
    std::vector<ServerAddress> servers;
    Credentials credentials;
    SchemaOptions schema;
    Nanoseconds timeout = minute;
};

/// After any failure make a new one, since the server may have lost what this one remembers of it.
class FleetLink {
public:
    /// Sets up every server that answers, and drops its expired days. Throws if none does.
    explicit FleetLink(const LinkOptions& options);

    [[nodiscard]] const About& about() const { return about_; }

    /// The newest rows that the fleet has of a recording, in order. The caller keeps them up to date.
    [[nodiscard]] std::vector<MinuteHead>& sent_of(const PushedRecording& recording);
    /// How far the recordings before that one in its session were sent.
    [[nodiscard]] std::uint64_t position_before(Id directory, std::uint32_t number, const LocalWindow& first);

    /// The names go first, so that no report meets a sample without them.
    void send(const SourceRow& source, const Batch& batch);

private:
    template <class Row>
    void send_names(std::span<const Row> rows, Date date, Id recording);

    std::unique_ptr<ClickHouse> server_;
    About about_;
    std::map<Id, std::vector<MinuteHead>> sent_;
    Date names_day_{};
    HashSet<Id> sent_names_;  ///< On that day.
};

}  // namespace op::fleet
