#include "daemon/settings/recorder_flags.h"

#include "libop/base/text.h"

#include <boost/filesystem/operations.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace op {
namespace {

/// The first of `choices` stands for all the others.
Option verbose_flag(const std::string& value_name, const std::vector<std::string>& choices,
                    std::vector<std::string>& topics) {
    const auto add_topics = [choices, &topics](const std::string& list) {
        for (const std::string& word : split_list(trim(list).empty() ? choices.front() : list)) {
            const std::string& topic = choices[choice_argument("--verbose", word, choices)];
            if (topic == choices.front()) {
                topics.assign(choices.begin() + 1, choices.end());
                std::erase(topics, "ext");
            } else if (topic == "ext") {
                notice("--verbose=ext has no effect: there are no extended features, such as IBS, to log");
            } else {
                topics.push_back(topic);
            }
        }
    };
    return {"verbose", 'V', value_name, "log these topics: " + join(choices, ", "), add_topics, choices};
}

void check_kernel_range(const std::string& text) {
    const std::vector<std::string> ends = split_list(text);
    if (ends.size() != 2 ||
        parse_number(ends[0], 16).value_or(UINT64_MAX) >= parse_number(ends[1], 16).value_or(0)) {
        throw Error(fmt::format("'{}' is not a valid value for --kernel-range", text),
                    "Give START,END in hex, or leave it out: it is never needed.");
    }
}

}  // namespace

std::string path_argument(std::string_view option, const std::string& path) {
    if (path.empty()) {
        throw Error(fmt::format("{} is empty", option), "Give a path.");
    }
    std::string full;
    for (const auto& part : boost::filesystem::absolute(path).relative_path()) {
        full += part == "." ? "" : "/" + part.string();
    }
    return full.empty() ? "/" : full;
}

std::vector<std::string> image_list_argument(const std::string& list) {
    std::vector<std::string> images = split_list(list);
    if (images.empty()) {
        throw Error("--image is empty", "Give the paths of programs and libraries, or 'all'.");
    }
    if (std::ranges::count(images, "all") != 0) {
        return {};
    }
    for (std::string& image : images) {
        image = is_kernel_label(image) ? image : path_argument("--image", image);
    }
    return images;
}

Option idle_flag(const IdleSetting& setting) {
    return {std::string(setting.flag), 0, std::string(setting.value_name),
            "accepted for old scripts; has no effect", [setting](const std::string& value) {
                if (setting.flag == "kernel-range") {
                    check_kernel_range(value);
                } else if (setting.value_name == "N") {
                    std::ignore = buffer_size_argument(fmt::format("--{}", setting.flag), value);
                }
                notice(fmt::format("--{} has no effect: {}", setting.flag, setting.reason));
            }};
}

Option daemon_verbose_flag(std::vector<std::string>& topics) {
    return verbose_flag("[LIST]", {"all", "sfile", "arcs", "samples", "module", "misc", "ext"}, topics);
}

Option operf_verbose_flag(std::vector<std::string>& topics) {
    return verbose_flag("LIST", {"all", "debug", "record", "convert", "misc", "sfile", "arcs"}, topics);
}

std::vector<Option> recorder_flags(RecorderOptions& options) {
    const auto add_events = [&options](const std::string& list) {
        append_event_specs(list, options.capture.events);
    };
    std::vector<Option> flags{
        {"events", 'e', "SPEC,...", "sample these: name[:count[:unitmask[:kernel[:user]]]]", add_events},
        {"event", 0, "SPEC,...", "", add_events},
        {"frequency", 0, "HZ", "samples a second on a busy CPU (default 1000)",
         [&options](const std::string& value) {
             options.capture.frequency = frequency_argument("--frequency", value);
         }},
        {"no-keep-images", 0, "", no_keep_help,
         [&options](const std::string&) { options.keep.copy = false; }},
        {"keep-images", 0, "", "", [&options](const std::string&) { options.keep.copy = true; }},
        {"max-image-size", 0, "MIB", image_size_help,
         [&options](const std::string& value) {
             options.keep.most_size = image_size_argument("--max-image-size", value);
         }},
        {"driver", 0, "NAME", driver_help,
         [&options](const std::string& value) {
             options.capture.driver = driver_argument("--driver", value);
         },
         driver_names()},
        {"nmi-source", 0, "NAME", source_help,
         [&options](const std::string& value) {
             options.capture.source = source_argument("--nmi-source", value);
         },
         source_names()},
        {"on-overflow", 0, "WHAT", overflow_help,
         [&options](const std::string& value) {
             options.capture.on_overflow = overflow_argument("--on-overflow", value);
         },
         overflow_names()},
    };
    for (const RetentionSetting& setting : retention_settings()) {
        flags.push_back({setting.flag, 0, setting.value_name, setting.help, [&](const std::string& value) {
                             setting.set(options.retention, fmt::format("--{}", setting.flag), value);
                         }});
    }
    return flags;
}

Option stack_size_flag(CaptureOptions& options, bool& given) {
    return {"stack-size", 0, "BYTES", stack_size_help, [&options, &given](const std::string& value) {
                options.stack_size = stack_size_argument("--stack-size", value);
                given = true;
            }};
}

void check_stack_size(const CaptureOptions& options, bool given, const std::string& stacks_flag) {
    if (given && options.stack_depth == 0) {
        throw Error("--stack-size was given, but no stacks are being recorded",
                    "Add " + stacks_flag + ", or leave out --stack-size.");
    }
}

void announce(const DriverInfo& driver) {
    for (const std::string& text : driver.notices) {
        notice(text);
    }
    for (const Warning& warning : driver.warnings) {
        notice(warning.message);
    }
}

}  // namespace op
