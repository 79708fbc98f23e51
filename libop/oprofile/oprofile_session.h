// Converts a session that OProfile wrote into the entries of one recording.
#pragma once

#include "libop/format/entries.h"
#include "libop/oprofile/oprofile_file.h"
#include "libop/session/session.h"

namespace op {

/// Recording::driver of such a session, also once it has been imported.
inline constexpr std::string_view oprofile_driver = "oprofile";

struct OProfileSession {
    struct File {
        std::string name;   ///< Its path below the session's directory.
        SampleBlock block;  ///< Without rows if it is no sample file, or could not be read.
    };

    Recording recording;
    JournalPage journal;
    TablesPage tables;
    Window window;
    std::vector<Warning> warnings;
    std::vector<File> files;
};

/// False for a directory that has a manifest.
[[nodiscard]] bool is_oprofile_session(const std::string& directory);

/// What cannot be read is left out, with a warning. `abi` replaces the session directory's.
[[nodiscard]] OProfileSession read_oprofile_session(const std::string& directory,
                                                    const std::optional<OProfileAbi>& abi = {});

/// If the image is from OProfile, imported or not, says how its file is found and verified.
void describe_oprofile_image(Image& image);

}  // namespace op
