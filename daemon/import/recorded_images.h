// Finds the file behind each of a recording's mappings.
//
// A mapping's own build ID settles it. Perf's table has only one for each path, read as the recording ended,
// so it is believed unless the file there changed meanwhile. Without either, the file must be the very inode
// that was mapped, and not have been written since.
#pragma once

#include "daemon/images/mapping_set.h"
#include "daemon/import/build_id_search.h"
#include "daemon/import/recorded_machine.h"

namespace op {

class RecordedImages {
public:
    RecordedImages(const PerfHeader& header, const Survey& survey, const RecordedMachine& machine,
                   const BuildIdSearch& search)
        : header_(&header), survey_(&survey), machine_(&machine), search_(&search) {}

    [[nodiscard]] Mapping open(const MappingReport& report);

    /// Whether only --trust-binaries let its file be used.
    [[nodiscard]] bool is_trusted(const MappedImage& image) const {
        return trusted_.contains(image.identity);
    }

private:
    struct Match {
        ImageRef image;
        Nanoseconds since = 0;  ///< On the wall clock. What was mapped before then had other contents.
    };
    /// A mapping's path, build ID, device, inode and generation.
    using Key = std::tuple<std::string, std::string, std::uint64_t, std::uint64_t, std::uint64_t>;

    ImageRef file_image(const CodeMapped& mapped, Nanoseconds time);
    Match match(const CodeMapped& mapped);
    Match match_by_table(const std::string& path, const std::string& build_id);
    [[nodiscard]] bool is_mapped_inode(const ElfFile& file, const CodeMapped& mapped) const;
    [[nodiscard]] ImageRef image_by_build_id(const std::string& path, const std::string& build_id) const;
    ImageRef trust(ImageRef image);
    ImageRef vdso_image(const CodeMapped& mapped);
    [[nodiscard]] const std::set<std::string>& build_ids_of(const std::string& path) const;

    const PerfHeader* header_;
    const Survey* survey_;
    const RecordedMachine* machine_;
    const BuildIdSearch* search_;
    std::map<Key, Match> matches_;
    std::map<std::string, ImageRef> vdsos_;  ///< By perf's name.
    std::set<std::uint64_t> trusted_;        ///< Identities.
};

}  // namespace op
