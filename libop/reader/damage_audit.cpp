#include "libop/reader/damage_audit.h"

#include "libop/format/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace op {
namespace {

/// The recordings of the intact blocks on either side of `offset`, or 0 where there is none.
std::pair<std::uint32_t, std::uint32_t> neighbours(const DamageAudit::Findings& findings,
                                                   const Damage& damage) {
    const auto next = findings.runs.upper_bound(damage.offset);
    const std::uint32_t before = next == findings.runs.begin() ? 0 : std::prev(next)->second;
    return {before, next == findings.runs.end() ? 0 : next->second};
}

}  // namespace

bool is_damage_warning(const Warning& warning) {
    return warning.code == "damaged" || warning.code.starts_with("missing-");
}

DamageAudit::DamageAudit(const DamageAudit& earlier, const SessionFiles& files, Session& session)
    : DamageAudit(earlier) {
    files_ = &files;
    session_ = &session;
    for (const Warning& warning : earlier.session_->warnings) {
        session.warn(warning);
    }
}

void DamageAudit::warn(const std::string& name, const Warning& warning) {
    // A directory can hold any number of bad files, and nobody reads that many warnings.
    constexpr std::size_t max_warnings = 1000;
    damaged_names_.push_back(name);
    if ((damage_.size() < max_warnings || name.empty()) && std::ranges::count(damage_, warning) == 0) {
        damage_.push_back(warning);
        session_->warn(warning);
    }
}

void DamageAudit::warn_of_damage(const std::string& name, const std::vector<std::uint64_t>& offsets) {
    if (!offsets.empty()) {
        warn(name,
             {"damaged", fmt::format("{} is cut or damaged at offset {}{}; what was stored there is missing",
                                     files_->directory().path_of(name), offsets.front(),
                                     offsets.size() > 1 ? " and further on" : "")});
    }
}

void DamageAudit::warn_of_cut(const std::string& name, std::uint64_t offset, std::uint64_t length) {
    warn(name, {"damaged", fmt::format("{} was cut at offset {}; it had {} bytes",
                                       files_->directory().path_of(name), offset, length)});
}

void DamageAudit::warn_of_torn(const std::string& name, std::uint64_t offset) {
    session_->warn({"cut-short", fmt::format("a recording was cut short while it wrote {}, at offset {}",
                                             files_->directory().path_of(name), offset)});
}

void DamageAudit::add_end(std::uint32_t recording, const RecordingEnd& end) {
    for (const FileLength& file : end.files) {
        // The name is printed and opened, so an untrusted session must not be able to put a path there.
        if (file.name.find('/') != std::string::npos) {
            continue;
        }
        closed_lengths_.emplace(file.name, ClosedLength{recording, file.length});
        if (const std::optional<std::uint64_t> length = files_->length_of(file.name); !length) {
            warn(file.name, {"missing-file", fmt::format("{} is missing, with all that it held from offset 0",
                                                         files_->directory().path_of(file.name))});
        } else if (*length < file.length) {
            warn_of_cut(file.name, *length, file.length);
        }
    }
}

void DamageAudit::Findings::add(const Block& block) {
    if (runs.empty() || block.recording != runs.rbegin()->second || block.offset != reached) {
        runs[block.offset] = block.recording;
    }
    reached = block.offset + block.stored_size;
    straddled.insert(straddled.end(), closed_lengths.upper_bound(block.offset),
                     closed_lengths.lower_bound(reached));
}

DamageAudit::Findings DamageAudit::begin(const FileLength& file) const {
    Findings findings{file.name};
    for (auto [closed, last] = closed_lengths_.equal_range(file.name); closed != last; ++closed) {
        findings.closed_lengths.insert(closed->second.length);
    }
    return findings;
}

void DamageAudit::scan(const FileLength& file, const SessionFiles::BlockVisitor& visit,
                       Findings& findings) const {
    const auto note_and_visit = [&](const Block& block) {
        findings.add(block);
        return visit(block);
    };
    if (findings.reached == 0 || findings.reached < file.length) {
        findings.damage = files_->read(file, note_and_visit, findings.reached);
    }
}

void DamageAudit::read(const FileLength& file, const SessionFiles::BlockVisitor& visit) {
    Findings findings = begin(file);
    scan(file, visit, findings);
    judge(findings);
}

std::optional<std::uint32_t> DamageAudit::writer_of(const Findings& findings, const Damage& damage) const {
    const auto [before, after] = neighbours(findings, damage);
    const auto writer = unfinished_.lower_bound(std::max(before, damage.recording));
    if (writer == unfinished_.end() || (after != 0 && after <= writer->first)) {
        return std::nullopt;
    }
    // Bytes within the length of a clean close were intact then, unless an earlier kill had torn them.
    for (auto [closed, last] = closed_lengths_.equal_range(findings.name); closed != last; ++closed) {
        if (closed->second.recording <= writer->first && closed->second.length > damage.offset) {
            return std::nullopt;
        }
    }
    if (damage.reaches_end && unfinished_.rbegin()->second == RecordingState::running) {
        return unfinished_.rbegin()->first;
    }
    return damage.is_torn && (damage.recording == 0 || damage.recording == writer->first)
               ? std::optional(writer->first)
               : std::nullopt;
}

void DamageAudit::judge(const Findings& findings) {
    std::vector<std::uint64_t> offsets;
    bool has_warned = false;
    for (const Damage& damage : findings.damage) {
        const std::optional<std::uint32_t> writer = writer_of(findings, damage);
        if (!writer) {
            offsets.push_back(damage.offset);
            continue;
        }
        suspects_.push_back({*writer, findings.name, damage.offset, true});
        if (unfinished_[*writer] == RecordingState::cut_short && !std::exchange(has_warned, true)) {
            warn_of_torn(findings.name, damage.offset);
        }
    }
    warn_of_damage(findings.name, offsets);
    check_for_cut_and_append(findings);
}

/// Detects a file that was truncated and then appended to. A later recording's blocks below an earlier
/// closing length prove nothing, since a copy or a compaction lists the whole length under each recording. A
/// block that straddles that length does.
void DamageAudit::check_for_cut_and_append(const Findings& findings) {
    for (auto [entry, last] = closed_lengths_.equal_range(findings.name); entry != last; ++entry) {
        const ClosedLength& closed = entry->second;
        const auto later = std::ranges::find_if(
            findings.runs, [&](const auto& run) { return run.second > closed.recording; });
        if (later == findings.runs.end() || later->first >= closed.length) {
            continue;
        }
        if (std::ranges::count(findings.straddled, closed.length) != 0) {
            warn_of_cut(findings.name, later->first, closed.length);
        } else {
            suspects_.push_back({closed.recording, findings.name, later->first});
        }
    }
}

void DamageAudit::judge_manifest(const Findings& findings, bool lost_a_start) {
    std::vector<std::uint64_t> offsets;
    bool has_warned = false;
    for (const Damage& damage : findings.damage) {
        const auto [before, after] = neighbours(findings, damage);
        if (!lost_a_start && damage.reaches_end && files_->is_being_written()) {
            continue;
        }
        if (lost_a_start || !damage.is_torn || (after != 0 && after <= before)) {
            offsets.push_back(damage.offset);
        } else if (!std::exchange(has_warned, true)) {
            warn_of_torn(findings.name, damage.offset);
        }
    }
    warn_of_damage(findings.name, offsets);
}

void DamageAudit::blame(std::uint32_t recording, Missing missing) {
    const bool is_explained = !damage_.empty();
    for (const Suspect& suspect : suspects_) {
        using enum layout::FileKind;
        const layout::FileKind kind = layout::kind_of_file(suspect.name);
        const bool is_to_blame =
            missing == Missing::rows ? kind == samples : kind != samples && kind != windows;
        if (suspect.recording == recording && is_to_blame && (suspect.is_torn || !is_explained)) {
            warn_of_damage(suspect.name, {suspect.offset});
        }
    }
}

bool DamageAudit::found_damage_in(layout::FileKind kind) const {
    return std::ranges::any_of(damaged_names_,
                               [&](const std::string& name) { return layout::kind_of_file(name) == kind; });
}

}  // namespace op
