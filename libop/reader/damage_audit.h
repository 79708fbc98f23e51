// Decides whether an unreadable part of a session is damage, or only a write that a kill interrupted.
#pragma once

#include "libop/format/layout.h"
#include "libop/reader/session_files.h"
#include "libop/session/session.h"

#include <set>

namespace op {

/// Whether a warning says that stored data has been lost.
[[nodiscard]] bool is_damage_warning(const Warning& warning);

class DamageAudit {
public:
    /// What reading one file showed.
    struct Findings {
        std::string name;
        std::vector<Damage> damage;
        std::map<std::uint64_t, std::uint32_t> runs;  ///< Recordings, by where their blocks start.
        std::set<std::uint64_t> closed_lengths;       ///< Its lengths at each clean close.
        std::vector<std::uint64_t> straddled;         ///< Those of them that now fall inside a block.
        std::uint64_t reached = 0;                    ///< The end of the last block.

        void add(const Block& block);
    };

    DamageAudit(const SessionFiles& files, Session& session) : files_(&files), session_(&session) {}

    /// Continues `earlier` for another reading of the same files, and repeats its warnings in `session`.
    DamageAudit(const DamageAudit& earlier, const SessionFiles& files, Session& session);

    /// Checks that the files which a clean close listed are there and no shorter, and notes their lengths.
    void add_end(std::uint32_t recording, const RecordingEnd& end);
    void add_unfinished(std::uint32_t recording, RecordingState state) { unfinished_[recording] = state; }

    [[nodiscard]] Findings begin(const FileLength& file) const;

    /// Reads the rest of a file, and warns of nothing. Pass the findings to judge() once all ends and
    /// unfinished recordings are known.
    void scan(const FileLength& file, const SessionFiles::BlockVisitor& visit, Findings& findings) const;
    void judge(const Findings& findings);
    /// `lost_a_start` means that the manifest lacks a recording that has files, which no kill explains.
    void judge_manifest(const Findings& findings, bool lost_a_start);

    /// Scans and judges a whole file.
    void read(const FileLength& file, const SessionFiles::BlockVisitor& visit);

    /// The recording lacks rows, or entries that they refer to, so an apparent torn write was a truncation.
    enum class Missing : std::uint8_t { rows, entries };
    void blame(std::uint32_t recording, Missing missing);

    /// Whether a file of that kind is known to be damaged or missing.
    [[nodiscard]] bool found_damage_in(layout::FileKind kind) const;
    /// Its warnings about damage, which a copy of the session must repeat.
    [[nodiscard]] const std::vector<Warning>& damage() const { return damage_; }
    void warn(const std::string& name, const Warning& warning);

private:
    struct ClosedLength {
        std::uint32_t recording = 0;
        std::uint64_t length = 0;
    };

    struct Suspect {
        std::uint32_t recording = 0;
        std::string name;
        std::uint64_t offset = 0;
        bool is_torn = false;
    };

    /// The unfinished recording whose last write could have left this damage, if any.
    [[nodiscard]] std::optional<std::uint32_t> writer_of(const Findings& findings,
                                                         const Damage& damage) const;
    void check_for_cut_and_append(const Findings& findings);
    void warn_of_damage(const std::string& name, const std::vector<std::uint64_t>& offsets);
    void warn_of_cut(const std::string& name, std::uint64_t offset, std::uint64_t length);
    void warn_of_torn(const std::string& name, std::uint64_t offset);

    const SessionFiles* files_;
    Session* session_;
    std::map<std::uint32_t, RecordingState> unfinished_;
    std::multimap<std::string, ClosedLength> closed_lengths_;
    std::vector<Suspect> suspects_;
    std::vector<std::string> damaged_names_;
    std::vector<Warning> damage_;
};

}  // namespace op
