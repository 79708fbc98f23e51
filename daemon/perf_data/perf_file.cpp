#include "daemon/perf_data/perf_file.h"

#include "daemon/records/record_cursor.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/file_stamp.h"
#include "libop/base/quantity.h"
#include "libop/stream/perf_magic.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr std::uint64_t max_section_size = 64 * mebibyte;

struct FileSection {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// What follows the magic number and the header's size, in the file form.
struct FileLayout {
    std::uint64_t event_size = 0;
    FileSection events;
    FileSection records;
    FileSection event_types;
    std::array<std::uint64_t, 4> features{};
};

Error damaged_header(const std::string& name, std::string_view what) {
    return Error(fmt::format("{} is damaged or cut short in its {}", name, what),
                 "Copy it again, or record it again.");
}

void check_magic(std::string_view magic, const std::string& name) {
    if (magic == swapped_perf_magic) {
        throw Error(
            name + " was recorded on a big-endian machine",
            "opkin reads only little-endian recordings and binaries. Use 'perf report' for this one.");
    }
    if (!is_perf_magic(magic)) {
        throw Error(name + " is not a recording of perf's", "Give the file that 'perf record' wrote.");
    }
}

/// Reads the sections of the file form.
class SectionReader {
public:
    SectionReader(PerfFile& file, PerfPart& main) : file_(&file), main_(&main), size_(main.end) {}

    void read(const FileLayout& layout) {
        read_events(layout);
        const FileSection& records = layout.records;
        if (records.offset > size_) {
            throw damaged_header(file_->name, "header");
        }
        main_->start = records.offset;
        // Perf fills in the size, and writes the features after the records, only as it ends.
        if (records.size == 0 || records.size > size_ - records.offset) {
            file_->is_cut = true;
            return;
        }
        main_->end = records.offset + records.size;
        read_features(layout);
    }

private:
    /// Empty if the file does not have all of it.
    [[nodiscard]] std::optional<std::string> content_of(const FileSection& section) const {
        if (section.offset > size_ || section.size > size_ - section.offset) {
            return std::nullopt;
        }
        if (section.size > max_section_size) {
            throw Error(fmt::format("{} has a header section of over {} MiB", file_->name,
                                    max_section_size / mebibyte),
                        "It is probably damaged. Copy it again, or record it again.");
        }
        return read_at(main_->file.get(), section.offset, section.size);
    }

    void read_events(const FileLayout& layout) {
        const std::optional<std::string> table = content_of(layout.events);
        if (!table || layout.event_size < PERF_ATTR_SIZE_VER0 + sizeof(FileSection) ||
            table->size() < layout.event_size) {
            throw damaged_header(file_->name, "list of events");
        }
        for (RecordCursor fields(*table); fields.rest().size() >= layout.event_size;) {
            const std::string_view attributes = fields.take_bytes(layout.event_size - sizeof(FileSection));
            const std::optional<std::string> ids = content_of(fields.take<FileSection>());
            if (!ids) {
                throw damaged_header(file_->name, "list of events");
            }
            file_->header.events.add(attributes, *ids);
        }
        constexpr std::size_t type_size = 72;
        const std::string types = content_of(layout.event_types).value_or("");
        RecordCursor fields(types);
        for (std::size_t i = 0; i < file_->header.events.all().size() && !fields.rest().empty(); ++i) {
            file_->header.add({perf_record::event_type, 0, fields.take_bytes(type_size)});
        }
    }

    void read_features(const FileLayout& layout) {
        std::uint64_t entry = main_->end;
        for (std::size_t number = 0; number < 64 * layout.features.size(); ++number) {
            if ((layout.features.at(number / 64) >> (number % 64) & 1U) == 0) {
                continue;
            }
            const std::optional<std::string> place = content_of({entry, sizeof(FileSection)});
            entry += sizeof(FileSection);
            if (PerfHeader::wants_feature(number)) {
                const auto content =
                    place ? content_of(RecordCursor(*place).take<FileSection>()) : std::nullopt;
                file_->is_cut |= !content;
                if (content) {
                    file_->header.add_feature(number, *content);
                }
            }
        }
    }

    PerfFile* file_;
    PerfPart* main_;
    std::uint64_t size_;
};

void add_part(UniqueFd input, std::string name, PerfFile& file) {
    const FileStamp stamp = stamp_of(input.get()).value_or(FileStamp{});
    file.size += stamp.size;
    file.modified = std::max(file.modified, stamp.modified);
    file.parts.push_back({std::move(name), std::move(input), 0, stamp.size});
}

void add_parts_in(int directory, PerfFile& file) {
    constexpr std::size_t max_parts = 4096;
    for (std::string name = "data";; name = fmt::format("data.{}", file.parts.size() - 1)) {
        UniqueFd part = open_regular_file(fmt::format("{}/{}", descriptor_path(directory), name));
        const int reason = errno;
        const std::string path = fmt::format("{}/{}", file.name, name);
        if (!part && reason == ENOENT && !file.parts.empty()) {
            return;
        }
        if (!part) {
            throw os_error("cannot read " + path, reason);
        }
        if (file.parts.size() > max_parts) {
            throw Error(fmt::format("{} has over {} files of records", file.name, max_parts),
                        "Record it without --threads.");
        }
        add_part(std::move(part), path, file);
    }
}

void read_file_header(PerfFile& file) {
    constexpr std::size_t pipe_header_size = 16;
    constexpr std::size_t size_without_features = pipe_header_size + offsetof(FileLayout, features);
    PerfPart& main = file.parts.front();
    std::string bytes = read_at(main.file.get(), 0, pipe_header_size + sizeof(FileLayout));
    check_magic(std::string_view(bytes).substr(0, perf_magic.size()), file.name);
    const auto size = RecordCursor(std::string_view(bytes).substr(perf_magic.size())).take<std::uint64_t>();
    if (size == pipe_header_size) {
        main.start = size;
        return;
    }
    if (size < size_without_features || size > main.end) {
        throw damaged_header(file.name, "header");
    }
    bytes.resize(std::min(size, bytes.size()));
    bytes.resize(pipe_header_size + sizeof(FileLayout));
    SectionReader(file, main)
        .read(RecordCursor(std::string_view(bytes).substr(pipe_header_size)).take<FileLayout>());
}

}  // namespace

PerfFile PerfFile::open(UniqueFd input, const std::string& name) {
    struct stat status{};
    fstat(input.get(), &status);
    PerfFile file{.name = name, .owner = status.st_uid};
    if (S_ISDIR(status.st_mode)) {
        add_parts_in(input.get(), file);
    } else {
        add_part(std::move(input), name, file);
    }
    read_file_header(file);
    if (file.header.has_other_files && !S_ISDIR(status.st_mode)) {
        throw Error(name + " is only one file of a recording", "Give the whole directory that perf wrote.");
    }
    return file;
}

}  // namespace op
