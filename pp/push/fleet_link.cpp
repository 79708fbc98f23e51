#include "pp/push/fleet_link.h"

#include "libop/base/tool.h"

namespace op::fleet {

FleetLink::FleetLink(const LinkOptions& options) {
    std::vector<ClickHouse> servers;
    std::vector<Error> failures;
    for (const ServerAddress& address : options.servers) {
        try {
            ClickHouse server(address, options.credentials, options.timeout);
            create_tables(server, options.schema, options.servers.size() > 1);
            servers.push_back(std::move(server));
        } catch (const Refusal&) {
            throw;
        } catch (const Error& error) {
            failures.push_back(error);
        }
    }
    if (servers.empty()) {
        throw Error(failures.front());
    }
    about_ = finish_setting_up(servers.front(), options.schema);
    for (const Error& failure : failures) {
        print_warning(failure.what());
    }
    for (ClickHouse& server : servers) {
        try {
            drop_expired_days(server, about_);
        } catch (const Error& error) {
            print_warning(fmt::format("expired days are not dropped: {}", error.what()));
        }
    }
    server_ = std::make_unique<ClickHouse>(std::move(servers.front()));
}

std::vector<MinuteHead>& FleetLink::sent_of(const PushedRecording& recording) {
    if (const auto known = sent_.find(recording.id); known != sent_.end()) {
        return known->second;
    }
    const Nanoseconds start =
        std::min(recording.description.start_wall_time, recording.windows.front().start_wall_time);
    std::vector<MinuteHead> rows = server_->select<MinuteHead>(
        fmt::format("SELECT {} FROM {} FINAL PREWHERE recording = {} AND day >= toDate({}) WHERE source != 0 "
                    "ORDER BY minute DESC LIMIT {}",
                    row_binary::column_list<MinuteHead>(), server_->table(MinuteHead::table), recording.id,
                    std::max<Nanoseconds>(start / day, 1) - 1, max_remembered_minutes));
    std::ranges::sort(rows, {}, &MinuteHead::minute);
    return sent_[recording.id] = std::move(rows);
}

std::uint64_t FleetLink::position_before(Id directory, std::uint32_t number, const LocalWindow& first) {
    if (number == 1) {
        return 0;
    }
    // The newest row of the directory may be of a session that was reset since.
    const std::vector<std::uint64_t> found = server_->select<std::uint64_t>(fmt::format(
        "SELECT if(number < {} AND position <= {}, position, toUInt64(0)) FROM {} "
        "WHERE directory = {} AND end_ns <= {} ORDER BY end_ns DESC LIMIT 1",
        number, first.position, server_->table(MinuteHead::table), directory, first.start_wall_time));
    return found.empty() ? 0 : found.front();
}

template <class Row>
void FleetLink::send_names(std::span<const Row> rows, Date date, Id recording) {
    constexpr std::size_t max_remembered_names = 500'000;
    if (std::exchange(names_day_, date) != date || sent_names_.size() > max_remembered_names) {
        sent_names_.clear();
    }
    std::vector<Row> unsent;
    for (const Row& row : rows) {
        if (sent_names_.insert(row.id).second) {
            unsent.push_back(row);
            unsent.back().day = date;
            unsent.back().recording = recording;
        }
    }
    server_->insert(unsent);
}

void FleetLink::send(const SourceRow& source, const Batch& batch) {
    std::set<Date> days;
    for (const MinuteRow& row : batch.minutes) {
        if (row.source != 0) {
            days.insert(row.day);
        }
    }
    for (const Date each : days) {
        send_names<SourceRow>({&source, 1}, each, source.recording);
        send_names<CgroupRow>(batch.cgroups, each, source.recording);
        send_names<ContextRow>(batch.contexts, each, source.recording);
        send_names<ImageRow>(batch.images, each, source.recording);
        send_names<FrameRow>(batch.frames, each, source.recording);
        send_names<StackRow>(batch.stacks, each, source.recording);
    }
    server_->insert(batch.minutes);
}

}  // namespace op::fleet
