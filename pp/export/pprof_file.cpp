#include "libop/base/text.h"
#include "pp/export/export_parts.h"
#include "pp/export/exports.h"
#include "pp/profile/family.h"
#include "pp/text/text_parts.h"

#include <protozero/pbf_builder.hpp>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace op {
namespace {

// NOLINTBEGIN(performance-enum-size): protozero wants its own type of tag.
enum class ProfileField : protozero::pbf_tag_type {
    sample_type = 1,
    sample = 2,
    mapping = 3,
    location = 4,
    function = 5,
    string_table = 6,
    time_nanos = 9,
    duration_nanos = 10,
    period_type = 11,
    period = 12,
    comment = 13,
    default_sample_type = 14,
};
enum class ValueTypeField : protozero::pbf_tag_type { type = 1, unit = 2 };
enum class SampleField : protozero::pbf_tag_type { location_id = 1, value = 2, label = 3 };
enum class LabelField : protozero::pbf_tag_type { key = 1, str = 2, num = 3, num_unit = 4 };
enum class MappingField : protozero::pbf_tag_type {
    id = 1,
    memory_limit = 3,
    filename = 5,
    build_id = 6,
    has_functions = 7,
    has_filenames = 8,
    has_line_numbers = 9,
    has_inline_frames = 10,
};
enum class LocationField : protozero::pbf_tag_type { id = 1, mapping_id = 2, address = 3, line = 4 };
enum class LineField : protozero::pbf_tag_type { function_id = 1, line = 2 };
enum class FunctionField : protozero::pbf_tag_type { id = 1, name = 2, filename = 4, start_line = 5 };
// NOLINTEND(performance-enum-size)

/// A nested message of numbers alone. Those of int64 have the same encoding, as none is negative.
template <class Field, class Parent>
void add_numbers(protozero::pbf_builder<Parent>& parent, Parent field,
                 std::initializer_list<std::pair<Field, std::uint64_t>> numbers) {
    protozero::pbf_builder<Field> message(parent, field);
    for (const auto& [tag, number] : numbers) {
        message.add_uint64(tag, number);
    }
}

class GzipStream {
public:
    explicit GzipStream(Output& output) : output_(&output) {
        constexpr int gzip_header = 16;
        constexpr int usual_memory_level = 8;
        if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + gzip_header,
                         usual_memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    GzipStream(const GzipStream&) = delete;
    GzipStream(GzipStream&&) = delete;
    GzipStream& operator=(const GzipStream&) = delete;
    GzipStream& operator=(GzipStream&&) = delete;
    ~GzipStream() { deflateEnd(&stream_); }

    /// Empties `bytes`.
    void take(std::string& bytes, bool is_last) {
        stream_.next_in = reinterpret_cast<Bytef*>(bytes.data());
        stream_.avail_in = static_cast<uInt>(bytes.size());
        std::array<char, 16384> packed{};
        for (bool is_full = true; is_full; is_full = stream_.avail_out == 0) {
            stream_.next_out = reinterpret_cast<Bytef*>(packed.data());
            stream_.avail_out = packed.size();
            deflate(&stream_, is_last ? Z_FINISH : Z_NO_FLUSH);
            output_->write({packed.data(), packed.size() - stream_.avail_out});
        }
        bytes.clear();
    }

private:
    Output* output_;
    z_stream stream_{};
};

/// A profile's fields may come in any order, so each function and location is written when first needed.
class PprofWriter {
public:
    PprofWriter(const Profile& profile, const ReportOptions& options, Output& output)
        : profile_(&profile),
          query_(&options.query),
          commands_(profile, options),
          gzip_(output),
          functions_(profile.places.id_limit()),
          locations_(profile.frames.id_limit()) {}

    void write() {
        constexpr std::size_t batch_size = std::size_t{64} << 10U;
        write_overview();
        for (const StackEntry& stack : profile_->stacks) {
            write_sample(stack);
            if (bytes_.size() >= batch_size) {
                gzip_.take(bytes_, false);
            }
        }
        write_mappings();
        for (std::uint32_t id = 0; id < strings_.id_limit(); ++id) {
            file_.add_string(ProfileField::string_table, printable(strings_[TextId{id}]));
        }
        gzip_.take(bytes_, true);
    }

private:
    std::uint64_t text(std::string_view bytes) { return number_of(strings_.add(bytes)); }

    void write_value_type(ProfileField field, std::string_view type, std::string_view unit) {
        add_numbers<ValueTypeField>(file_, field,
                                    {{ValueTypeField::type, text(type)}, {ValueTypeField::unit, text(unit)}});
    }

    void write_overview() {
        const Session& session = profile_->session;
        for (const Column& column : profile_->columns) {
            const bool is_time = session.events[column.event].unit == "ns";
            // Go's profiler calls it so, and pprof merges only files whose types agree.
            const std::string event =
                is_time && !session.events[column.event].is_wait && profile_->columns.size() == 1
                    ? "cpu"
                    : event_label(*profile_, column);
            const std::string_view unit = is_time ? "nanoseconds" : "count";
            write_value_type(ProfileField::sample_type,
                             profile_->columns.size() == 1 ? "samples" : event + "-samples", "count");
            write_value_type(ProfileField::sample_type, event, unit);
            if (&column == profile_->columns.data()) {
                write_value_type(ProfileField::period_type, event, unit);
                file_.add_uint64(ProfileField::period, event_count(*profile_, column.event));
                file_.add_uint64(ProfileField::default_sample_type, text(event));
            }
        }
        Nanoseconds start = 0;
        Nanoseconds duration = 0;
        std::map<std::string_view, Nanoseconds> by_host;
        for (const StoredRecording& recording : session.recordings) {
            duration = std::max(duration, by_host[recording.host] += recording.duration);
            for (const WindowSpan& window : recording.windows) {
                start = start == 0 ? window.start_wall_time : std::min(start, window.start_wall_time);
            }
        }
        file_.add_uint64(ProfileField::time_nanos, session.span ? session.span->from : start);
        file_.add_uint64(
            ProfileField::duration_nanos,
            session.span ? std::min(session.span->recorded,
                                    by_host.size() > 1 ? session.span->to - session.span->from : UINT64_MAX)
                         : duration);
        for (const std::string& remark : profile_remarks(*profile_)) {
            file_.add_uint64(ProfileField::comment, text(remark));
        }
    }

    void write_sample(const StackEntry& stack) {
        std::vector<std::uint64_t> locations;
        for (CallId call = stack.innermost; call != CallId::none;
             call = profile_->calls[host_of(call)].caller) {
            locations.push_back(location_of(call));
        }
        if (query_->group_by.any()) {
            const std::vector<std::string> names =
                stack_heading(*profile_, query_->group_by, stack.owner, stack.comm);
            for (const std::string& name : std::views::reverse(names)) {
                locations.push_back(heading_location(name));
            }
        }
        std::vector<std::uint64_t> values(2 * profile_->columns.size());
        values[std::size_t{2} * stack.column] = stack.count.samples;
        values[std::size_t{2} * stack.column + 1] = stack.count.weight;

        protozero::pbf_builder<SampleField> sample(file_, ProfileField::sample);
        sample.add_packed_uint64(SampleField::location_id, locations.begin(), locations.end());
        sample.add_packed_uint64(SampleField::value, values.begin(), values.end());
        write_labels(stack, sample);
    }

    void write_labels(const StackEntry& stack, protozero::pbf_builder<SampleField>& sample) {
        const auto name = [&](std::string_view key, std::string_view value) {
            if (!value.empty()) {
                add_numbers<LabelField>(sample, SampleField::label,
                                        {{LabelField::key, text(key)}, {LabelField::str, text(value)}});
            }
        };
        // Without a unit, pprof would drop a 0.
        const auto number = [&](std::string_view key, std::uint64_t value) {
            add_numbers<LabelField>(sample, SampleField::label,
                                    {{LabelField::key, text(key)},
                                     {LabelField::num, value},
                                     {LabelField::num_unit, text("count")}});
        };
        const Owner& owner = profile_->owners[stack.owner];
        name("application", profile_->texts[owner.application]);
        name("thread", profile_->texts[stack.comm]);
        name("host", profile_->texts[owner.host]);
        name("cgroup", profile_->texts[owner.cgroup]);
        name("cmdline", commands_.of(owner));
        if (owner.process != TaskId::none) {
            name("process", profile_->process_names[owner.process]);
        }
        if (const std::optional<std::uint32_t> pid = pid_of(profile_->session, owner.process)) {
            number("pid", *pid);
        }
        if (const std::optional<std::uint32_t> tid = tid_of(profile_->session, owner.task)) {
            number("tid", *tid);
        }
        if (const Task& task =
                profile_->session.tasks[owner.task != TaskId::none ? owner.task : owner.process];
            task.folded != 0) {
            number("folded", task.folded);
        }
        if (owner.cpu != no_cpu) {
            number("cpu", owner.cpu);
        }
    }

    [[nodiscard]] const Frame& frame_of(CallId call) const {
        return profile_->frames[profile_->calls[call].frame];
    }

    [[nodiscard]] const Function& function_of(const Frame& frame) const {
        return profile_->functions[profile_->places[frame.function].function];
    }

    /// The call itself, or that of the real function into which it was inlined.
    [[nodiscard]] CallId host_of(CallId call) const {
        while (function_of(frame_of(call)).inlined) {
            call = profile_->calls[call].caller;
        }
        return call;
    }

    /// One address, with a line for each function that is inlined there and then one for their host.
    std::uint64_t location_of(CallId innermost) {
        std::uint64_t& id = locations_[number_of(profile_->calls[innermost].frame)];
        if (id != 0) {
            return id;
        }
        std::vector<std::pair<std::uint64_t, std::uint64_t>> lines;
        const CallId end = profile_->calls[host_of(innermost)].caller;
        for (CallId call = innermost; call != end; call = profile_->calls[call].caller) {
            lines.emplace_back(function_id(frame_of(call)), frame_of(call).line.number);
        }
        const Frame& frame = frame_of(innermost);
        id = add_location(function_of(frame).is_mark ? 0 : mapping_id(frame), frame.address, lines);
        return id;
    }

    std::uint64_t heading_location(const std::string& name) {
        std::uint64_t& id = headings_[name];
        id = id != 0 ? id : add_location(0, 0, {{add_function(name, {}), 0}});
        return id;
    }

    std::uint64_t add_location(std::uint64_t mapping, std::uint64_t address,
                               const std::vector<std::pair<std::uint64_t, std::uint64_t>>& lines) {
        protozero::pbf_builder<LocationField> location(file_, ProfileField::location);
        location.add_uint64(LocationField::id, ++location_count_);
        location.add_uint64(LocationField::mapping_id, mapping);
        location.add_uint64(LocationField::address, address);
        for (const auto& [function, line] : lines) {
            add_numbers<LineField>(location, LocationField::line,
                                   {{LineField::function_id, function}, {LineField::line, line}});
        }
        return location_count_;
    }

    /// pprof takes a line's file from its function, so code from another file needs a second function of that
    /// name.
    std::uint64_t function_id(const Frame& frame) {
        const Line& entry = function_of(frame).entry;
        const TextId file = frame.line.file == TextId::none ? entry.file : frame.line.file;
        std::uint64_t& id = functions_[number_of(frame.function)][file];
        if (id == 0) {
            id = add_function(exported_name(*profile_, frame.function),
                              {file, file == entry.file ? entry.number : 0});
        }
        return id;
    }

    /// It gets no system name, or pprof would demangle and shorten the name again.
    std::uint64_t add_function(const std::string& name, const Line& entry) {
        add_numbers<FunctionField>(file_, ProfileField::function,
                                   {{FunctionField::id, ++function_count_},
                                    {FunctionField::name, text(name)},
                                    {FunctionField::filename, text(profile_->texts[entry.file])},
                                    {FunctionField::start_line, entry.number}});
        return function_count_;
    }

    std::uint64_t mapping_id(const Frame& frame) {
        const ImageId image = profile_->places[frame.function].image;
        has_lines_[image] |= frame.line.file != TextId::none;
        return number_of(image) + 1;
    }

    /// pprof takes the first mapping for the main program, so the costliest application comes first.
    void write_mappings() {
        std::map<TextId, std::uint64_t> costs;
        for (const Entry& entry : profile_->entries) {
            costs[profile_->owners[entry.owner].application] += entry.count.samples;
        }
        std::vector<std::pair<ImageId, bool>> in_order(has_lines_.begin(), has_lines_.end());
        std::ranges::stable_sort(in_order, std::greater(), [&](const std::pair<ImageId, bool>& one) {
            return std::pair(profile_->session.images[one.first].kind == ImageKind::file,
                             costs[profile_->image_paths[one.first]]);
        });
        for (const auto& [image, has_lines] : in_order) {
            write_mapping(image, has_lines ? 1 : 0);
        }
    }

    void write_mapping(ImageId id, std::uint64_t has_lines) {
        const Image& image = profile_->session.images[id];
        // A mapping of the whole address space tells pprof that the addresses are link-time ones.
        // With has_functions, pprof takes no names from whatever file now lies at that path.
        add_numbers<MappingField>(file_, ProfileField::mapping,
                                  {{MappingField::id, number_of(id) + 1},
                                   {MappingField::memory_limit, UINT64_MAX},
                                   {MappingField::filename, text(image.path)},
                                   {MappingField::build_id, text(to_hex(image.build_id))},
                                   {MappingField::has_functions, 1},
                                   {MappingField::has_filenames, has_lines},
                                   {MappingField::has_line_numbers, has_lines},
                                   {MappingField::has_inline_frames, has_lines}});
    }

    const Profile* profile_;
    const Query* query_;
    ExportedCommandLines commands_;
    GzipStream gzip_;
    std::string bytes_;
    protozero::pbf_builder<ProfileField> file_{bytes_};
    TextTable strings_;
    std::vector<std::map<TextId, std::uint64_t>> functions_;  ///< By place, and then by file.
    std::vector<std::uint64_t> locations_;                    ///< By their innermost frame.
    std::map<std::string, std::uint64_t> headings_;
    std::map<ImageId, bool> has_lines_;  ///< For each image that has a location.
    std::uint64_t function_count_ = 0;
    std::uint64_t location_count_ = 0;
};

}  // namespace

void write_pprof_file(const Profile& profile, const ReportOptions& options, Output& output) {
    PprofWriter(profile, options, output).write();
}

}  // namespace op
