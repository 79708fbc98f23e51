#include "daemon/settings/setting_table.h"

#include "daemon/settings/setting_values.h"
#include "libop/cli/command_line.h"

#include <fmt/format.h>

#include <tuple>

namespace op {
namespace {

/// Finds the struct within `settings` that has `member`, so that a row need not spell out the path to it.
template <class AnySettings, class Part, class Value>
auto& member_of(AnySettings& settings, Value Part::* member) {
    using Wanted = std::conditional_t<std::is_const_v<AnySettings>, const Part, Part>;
    auto& recorder = settings.recorder;
    return std::get<Wanted&>(std::tie(settings, recorder, recorder.capture, recorder.separation,
                                      recorder.keep, recorder.retention)).*
           member;
}

template <class Value>
std::string plain_text(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
        return name_of(value);
    } else if constexpr (std::is_integral_v<Value>) {
        return fmt::format("{:d}", value);
    } else {
        return value;
    }
}

/// `parse(name, text)` returns the new value.
template <class Part, class Value, class Parse>
Setter setter(Value Part::* member, const Parse& parse) {
    return [member, parse = parse](Settings& settings, std::string_view name, const std::string& text) {
        member_of(settings, member) = parse(name, text);
    };
}

/// For a flag that takes no value.
template <class Part, class Value>
Setter set_to(Value Part::* member, const std::type_identity_t<Value>& value) {
    return setter(member, [value](std::string_view, const std::string&) { return value; });
}

/// `parse` is a Setter, or a function for setter().
template <class Part, class Value, class Parse, class Format = std::string (*)(const Value&)>
SettingField field(Value Part::* member, Parse parse, Format format = plain_text<Value>) {
    SettingField access{
        .format = [=](const Settings& settings) { return format(member_of(settings, member)); },
        .copy = [=](const Settings& from, Settings& to) { member_of(to, member) = member_of(from, member); }};
    if constexpr (std::is_convertible_v<Parse, Setter>) {
        access.parse = parse;
    } else {
        access.parse = setter(member, parse);
    }
    return access;
}

bool always(const Settings& /*settings*/) {
    return true;
}

std::string as_typed(std::string_view /*name*/, const std::string& text) {
    return text;
}

void add_events(Settings& settings, std::string_view /*name*/, const std::string& list) {
    append_event_specs(list, settings.recorder.capture.events);
}

SettingFlag separation_flag(const std::string& name, bool Separation::* member) {
    const auto parse = [](std::string_view option, const std::string& text) {
        return number_argument(option, text, 0, 1) == 1;
    };
    return {in_oprofiled, name, 0, "0|1", "as in opcontrol --separate", setter(member, parse)};
}

SettingFlag verbose_flag(Tools tools, const std::string& value_name, const std::vector<std::string>& topics) {
    const auto parse = [topics](Settings& settings, std::string_view, const std::string& list) {
        add_log_topics(list, topics, settings.recorder.log_topics);
    };
    return {tools, "verbose", 'V', value_name, "log these topics: " + join(topics, ", "), parse, topics};
}

std::vector<Setting> make_table() {
    constexpr Tools in_daemon_tools = in_opcontrol | in_oprofiled;
    constexpr Tools in_recorders = in_oprofiled | in_operf;
    const std::string session_dir_help = "where sessions are kept (default /var/lib/oprofile)";
    const std::string vmlinux_help = "the running kernel's ELF file, for its source lines and code";
    const std::string image_help = "store only the samples of these programs and libraries, or 'all'";
    // clang-format off
    return {
        {.key = "SESSION_DIR",
         .field = field(&Settings::session_dir, stored_path),
         .flags = {{in_opcontrol, "session-dir", 0, "DIR", session_dir_help,
                    setter(&Settings::session_dir, path_argument)},
                   {in_oprofiled, "session-dir", 0, "DIR", session_dir_help,
                    setter(&Settings::session_dir, as_typed)},
                   {in_operf, "session-dir", 'd', "DIR", "where sessions are kept (default ./oprofile_data)",
                    setter(&Settings::session_dir, as_typed)}}},

        {.key = event_key_prefix,
         .field = field(&CaptureOptions::events, add_events, format_event_list),
         .flags = {{in_opcontrol, "event", 'e', "SPEC",
                    "sample name[:count[:unitmask[:kernel[:user]]]], or 'default'; repeatable"},
                   {in_recorders, "events", 'e', "SPEC,...",
                    "sample these: name[:count[:unitmask[:kernel[:user]]]]"},
                   {in_recorders, "event", 0, "SPEC,..."}}},

        // It is stored and passed on by the four rows that follow.
        {.field = field(&RecorderOptions::separation,
                        [](std::string_view, const std::string& list) { return parse_separation(list); },
                        separation_words),
         .flags = {{in_opcontrol, "separate", 'p', "LIST", "none, lib, kernel, thread, cpu or all", nullptr,
                    {"none", "lib", "kernel", "thread", "cpu", "all"}}},
         .status = "Separate options: {}",
         .is_shown = always},

        {.key = "SEPARATE_LIB",
         .field = field(&Separation::library, stored_switch),
         .flags = {separation_flag("separate-lib", &Separation::library)}},

        {.key = "SEPARATE_KERNEL",
         .field = field(&Separation::kernel, stored_switch),
         .flags = {separation_flag("separate-kernel", &Separation::kernel)}},

        {.key = "SEPARATE_THREAD",
         .field = field(&Separation::thread, stored_switch),
         .flags = {separation_flag("separate-thread", &Separation::thread),
                   {in_operf, "separate-thread", 't', "", "have reports show a column for each thread",
                    set_to(&Separation::thread, true)}}},

        {.key = "SEPARATE_CPU",
         .field = field(&Separation::cpu, stored_switch),
         .flags = {separation_flag("separate-cpu", &Separation::cpu),
                   {in_operf, "separate-cpu", 'c', "", "store the CPU of each sample",
                    set_to(&Separation::cpu, true)}}},

        {.key = "VMLINUX",
         .field = field(&RecorderOptions::vmlinux, stored_vmlinux,
                        [](const std::string& path) { return path.empty() ? "none" : path; }),
         .flags = {{in_opcontrol, "vmlinux", 0, "FILE", vmlinux_help,
                    setter(&RecorderOptions::vmlinux, vmlinux_argument)},
                   {in_oprofiled, "vmlinux", 'k', "FILE", vmlinux_help,
                    setter(&RecorderOptions::vmlinux, path_argument)},
                   {in_operf, "vmlinux", 'k', "FILE", vmlinux_help,
                    setter(&RecorderOptions::vmlinux, vmlinux_argument)},
                   {in_daemon_tools, "no-vmlinux", 0, "",
                    "use none, which is the default: kernel names come from kallsyms",
                    set_to(&RecorderOptions::vmlinux, "")}},
         .status = "vmlinux file: {}",
         .is_shown = always},

        {.key = "IMAGE_FILTER",
         .field = field(&RecorderOptions::images, stored_images, format_image_list),
         .flags = {{in_opcontrol, "image", 'i', "FILE,...", image_help,
                    setter(&RecorderOptions::images, checked_images_argument)},
                   {in_oprofiled, "image", 0, "FILE,...", image_help,
                    setter(&RecorderOptions::images, images_argument)}},
         .status = "Image filter: {}",
         .is_shown = always},

        {.key = "BUF_SIZE",
         .field = field(&CaptureOptions::backlog_samples, buffer_size_argument),
         .flags = {{in_daemon_tools, "buffer-size", 0, "N",
                    "samples that may wait to be processed; 0 for the default"}},
         .status = "Buffer size: {}"},

        {.key = "CPU_BUF_SIZE",
         .field = field(&CaptureOptions::ring_samples, buffer_size_argument),
         .flags = {{in_daemon_tools, "cpu-buffer-size", 0, "N",
                    "samples that each CPU's buffer holds; 0 for the default"}},
         .status = "CPU buffer size: {}"},

        {.key = "CALLGRAPH",
         .field = field(&CaptureOptions::stack_depth, depth_argument),
         .flags = {{in_opcontrol, "callgraph", 'c', "N",
                    "record call stacks, keeping the innermost N frames; 0 is off"},
                   {in_oprofiled, "callgraph", 0, "N",
                    "record call stacks, keeping the innermost N frames; 0 is off"},
                   {in_operf, "callgraph", 'g', "", "record whole call stacks; frame pointers are not needed",
                    set_to(&CaptureOptions::stack_depth, whole_stacks)}},
         .status = "Call-graph depth: {}",
         .is_shown = always},

        {.key = "STACK_SIZE",
         .field = field(&CaptureOptions::stack_size, stack_size_argument),
         .flags = {{in_all_tools, "stack-size", 0, "BYTES",
                    "stack to copy for each sample: 8 to 64000 (default 32k)"}},
         .status = "Stack size: {} bytes",
         .is_shown = [](const Settings& settings) {
             const CaptureOptions& capture = settings.recorder.capture;
             return capture.depth() != 0 && capture.stack_size != default_stack_size;
         }},

        {.key = "WALL",
         .field = field(&CaptureOptions::wall, stored_switch),
         .flags = {{in_all_tools, "wall", 0, "", "sample waits too, with their stacks and what ended them",
                    set_to(&CaptureOptions::wall, true)},
                   {in_opcontrol, "no-wall", 0, "", "sample only what runs, which is the default",
                    set_to(&CaptureOptions::wall, false)}},
         .status = "Waits: sampled"},
        {.key = "FREQUENCY",
         .field = field(&CaptureOptions::frequency, frequency_argument),
         .flags = {{in_opcontrol, "frequency", 0, "HZ",
                    "samples a second on a busy CPU, for events without a count (default 1000)"},
                   {in_recorders, "frequency", 0, "HZ", "samples a second on a busy CPU (default 1000)"}},
         .status = "Frequency: {} Hz"},

        {.key = "CGROUP",
         .field = field(&Settings::cgroup, stored_cgroup),
         .flags = {{in_opcontrol, "cgroup", 0, "PATH",
                    "sample only this cgroup and those below it; 'none' for all",
                    setter(&Settings::cgroup, cgroup_argument)},
                   {in_oprofiled, "cgroup", 0, "PATH", "sample only this cgroup and those below it",
                    setter(&Settings::cgroup, as_typed)}},
         .status = "Cgroup: {}"},

        {.key = "GROUP",
         .field = field(&Settings::group, stored_group),
         .flags = {{in_all_tools, "group", 0, "NAME",
                    "let this group read the session and its images; 'none' for no group",
                    setter(&Settings::group, group_argument)}},
         .status = "Readable by group: {}"},

        {.key = "DRIVER",
         .field = field(&CaptureOptions::driver, driver_argument),
         .flags = {{in_all_tools, "driver", 0, "NAME",
                    "what takes the samples: auto (default), module or perf", nullptr, driver_names()}}},

        {.key = "NMI_SOURCE",
         .field = field(&CaptureOptions::source, source_argument),
         .flags = {{in_all_tools, "nmi-source", 0, "NAME",
                    "what interrupts the CPU: auto, pmu, hpet or timer", nullptr, source_names()}}},

        {.key = "ON_OVERFLOW",
         .field = field(&CaptureOptions::on_overflow, overflow_argument),
         .flags = {{in_all_tools, "on-overflow", 0, "WHAT",
                    "when behind: drop samples (default), or block the profiled tasks", nullptr,
                    overflow_names()}},
         .status = "On overflow: {}"},

        {.key = "CMDLINE",
         .field = field(&CaptureOptions::command_lines, stored_switch),
         .flags = {{in_opcontrol, "cmdline", 0, "", "record command lines, for opreport --tree",
                    set_to(&CaptureOptions::command_lines, true)},
                   {in_opcontrol, "no-cmdline", 0, "", "do not, which is the default: they can hold secrets",
                    set_to(&CaptureOptions::command_lines, false)},
                   {in_oprofiled, "cmdline", 0, "", "record command lines",
                    set_to(&CaptureOptions::command_lines, true)},
                   {in_operf, "cmdline", 0, "", "record command lines (the default for a COMMAND)",
                    set_to(&CaptureOptions::command_lines, true)},
                   {in_operf, "no-cmdline", 0, "", "do not: they can hold secrets",
                    set_to(&CaptureOptions::command_lines, false)}},
         .status = "Command lines: recorded"},

        {.key = "KEEP_IMAGES",
         .field = field(&KeepOptions::copy, stored_switch),
         .flags = {{in_all_tools, "no-keep-images", 0, "",
                    "copy no image; names then need the same files at report time",
                    set_to(&KeepOptions::copy, false)},
                   {in_opcontrol, "keep-images", 0, "",
                    "copy each sampled image into the session, which is the default",
                    set_to(&KeepOptions::copy, true)},
                   {in_recorders, "keep-images", 0, "", "", set_to(&KeepOptions::copy, true)}},
         .status = "Images kept: none"},

        {.key = "MAX_IMAGE_SIZE",
         .field = field(&KeepOptions::max_size, image_size_argument,
                        [](std::uint64_t bytes) { return std::to_string(bytes / mebibyte); }),
         .flags = {{in_all_tools, "max-image-size", 0, "MIB",
                    "copy no image larger than this (default 256)"}},
         .status = "Images kept: up to {} MiB each",
         .is_shown = [](const Settings& settings) {
             return settings.recorder.keep.copy && settings.recorder.keep != KeepOptions{};
         }},

        {.key = "MAX_SIZE",
         .field = field(&RetentionOptions::max_size, max_size_argument, format_max_size),
         .flags = {{in_all_tools, "max-size", 0, "SIZE",
                    "drop the oldest samples to keep the session folder within SIZE "
                    "(the daemon's default: 1G)"}},
         .status = "Max size: {}"},

        {.key = "MAX_AGE",
         .field = field(&RetentionOptions::max_age, max_age_argument, format_age),
         .flags = {{in_all_tools, "max-age", 0, "AGE",
                    "drop samples that are older than AGE, such as 12h or 7d"}},
         .status = "Max age: {}"},

        {.key = "COARSEN",
         .field = field(&RetentionOptions::coarsening, coarsening_argument, format_coarsening),
         .flags = {{in_all_tools, "coarsen", 0, "AGE,AGE",
                    "when windows of a second become minutes, and when hours (default 10m,1d)"}},
         .status = "Windows coarsen at: {}"},

        {.field = field(&RecorderOptions::log_topics, nullptr,
                        [](const std::vector<std::string>& topics) { return join(topics, ","); }),
         .flags = {verbose_flag(in_daemon_tools, "[LIST]",
                                {"all", "sfile", "arcs", "samples", "module", "misc", "ext"}),
                   verbose_flag(in_operf, "LIST",
                                {"all", "debug", "record", "convert", "misc", "sfile", "arcs"})}},
    };
    // clang-format on
}

}  // namespace

const std::vector<Setting>& setting_table() {
    static const std::vector<Setting> table = make_table();
    return table;
}

}  // namespace op
