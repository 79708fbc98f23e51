#include "libop/events/native_events.h"

#include "libop/base/error.h"
#include "libop/base/text.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <perfmon/pfmlib_perf_event.h>

#include <algorithm>
#include <cstdlib>

namespace op {
namespace {

constexpr std::uint64_t byte_mask = 0xff;

/// The unit mask, together with the edge, invert and threshold bits that some named masks set.
std::uint64_t mask_in(const PerfCode& code) {
    return (code.config >> 8U) & 0xffffffU;
}

bool same_name(std::string_view left, std::string_view right) {
    return left.size() == right.size() && to_lower(left) == to_lower(right);
}

template <class Function>
Function* function_in(void* library, const char* name) {
    return reinterpret_cast<Function*>(dlsym(library, name));
}

Error no_such_mask(const EventSpec& spec, const std::vector<UnitMask>& masks) {
    std::vector<std::string> names;
    std::vector<std::string> choices;
    for (const UnitMask& mask : masks) {
        names.push_back(mask.name);
        choices.push_back(fmt::format("{} ({:#x})", mask.name, mask.value));
    }
    const std::optional<std::string> nearest = nearest_word(spec.mask_name, names);
    return Error(fmt::format("the event {} has no unit mask {} on this CPU", spec.name, mask_as_text(spec)),
                 masks.empty() ? "Leave the mask out, or give 0."
                               : fmt::format("{}Its masks are: {}.",
                                             nearest ? fmt::format("Did you mean {}? ", *nearest) : "",
                                             join(choices, ", ")));
}

/// The mask of `spec` in libpfm4's syntax: "" for the default, and nullopt if the event has no such mask.
std::optional<std::string> format_mask_for_libpfm(const EventSpec& spec, const std::vector<UnitMask>& masks) {
    std::string text;
    for (const std::string_view part : split(spec.mask_name, '+')) {
        if (std::ranges::none_of(masks, [&](const UnitMask& mask) { return same_name(mask.name, part); })) {
            return std::nullopt;
        }
        text += fmt::format(":{}", part);
    }
    if (!text.empty() || spec.unit_mask == 0) {
        return text;
    }
    std::uint64_t defined_bits = 0;
    for (const UnitMask& mask : masks) {
        if (mask.value == spec.unit_mask) {
            return ":" + mask.name;
        }
        defined_bits |= mask.value & byte_mask;
    }
    return (spec.unit_mask & ~defined_bits) == 0 ? std::optional(fmt::format(":{:#x}", spec.unit_mask))
                                                 : std::nullopt;
}

}  // namespace

/// One entry of libpfm4's tables.
struct NativeEvents::Event {
    void* library = nullptr;
    std::string pmu;
    pfm_event_info_t info{};

    /// `mask` is empty, or starts with a colon.
    [[nodiscard]] std::optional<PerfCode> encode(std::string_view mask) const {
        perf_event_attr attributes{};
        pfm_perf_encode_arg_t argument{.attr = &attributes, .size = sizeof argument};
        const std::string text = fmt::format("{}::{}{}", pmu, info.name, mask);
        const int status =
            function_in<decltype(pfm_get_os_event_encoding)>(library, "pfm_get_os_event_encoding")(
                text.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
        // A few entries encode as 0, which selects no event.
        if (status != PFM_SUCCESS || attributes.config == 0) {
            return std::nullopt;
        }
        return PerfCode{attributes.type, attributes.config, attributes.config1};
    }

    [[nodiscard]] std::vector<UnitMask> list_masks() const {
        std::vector<UnitMask> masks;
        for (int index = 0; index < info.nattrs; ++index) {
            pfm_event_attr_info_t mask{.size = sizeof mask};
            if (function_in<decltype(pfm_get_event_attr_info)>(library, "pfm_get_event_attr_info")(
                    info.idx, index, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
                mask.type != PFM_ATTR_UMASK) {
                continue;
            }
            if (const std::optional<PerfCode> code = encode(fmt::format(":{}", mask.name))) {
                masks.push_back({mask.name, mask_in(*code), mask.desc != nullptr ? mask.desc : ""});
            }
        }
        return masks;
    }

    /// The mask to use if none is given: libpfm4's default, else the mask 0, else the first.
    [[nodiscard]] std::string default_mask(const std::vector<UnitMask>& masks) const {
        if (masks.empty() || encode("")) {
            return {};
        }
        const auto zero = std::ranges::find(masks, 0U, &UnitMask::value);
        return ":" + (zero != masks.end() ? *zero : masks.front()).name;
    }

    [[nodiscard]] std::optional<EventType> select(const EventSpec& spec,
                                                  std::vector<std::string>& notices) const {
        const std::vector<UnitMask> masks = list_masks();
        std::optional<std::string> mask = format_mask_for_libpfm(spec, masks);
        if (mask && mask->empty()) {
            mask = default_mask(masks);
            if (!mask->empty()) {
                notices.push_back(
                    fmt::format("{} needs a unit mask, so {} is used", spec.name, mask->substr(1)));
            }
        }
        const std::optional<PerfCode> code = encode(mask.value_or(""));
        // An event without masks may have one built into its code. A numeric mask cannot select among masks
        // that go in config1.
        const bool is_number = spec.mask_name.empty() && spec.unit_mask != 0;
        if (!code || (is_number ? mask_in(*code) != spec.unit_mask || code->config1 != 0 : !mask)) {
            return std::nullopt;
        }
        EventType type{.name = info.name,
                       .description = info.desc,
                       .codes = {*code},
                       .unit_mask = masks.empty() ? spec.unit_mask : mask_in(*code)};
        if (code->config1 != 0 && !spec.mask_name.empty()) {  // The number alone is ambiguous in a report.
            type.name += "." + spec.mask_name;
        }
        return type;
    }
};

NativeEvents::NativeEvents(const PmuCapabilities& machine)
    : library_(dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL), dlclose), machine_(&machine) {
    if (!library_) {
        return;
    }
    if (!machine.model.empty()) {  // libpfm4 takes this only from the environment.
        setenv("LIBPFM_FORCE_PMU", machine.model.c_str(), 1);
    }
    if (function_in<decltype(pfm_initialize)>(library_.get(), "pfm_initialize")() == PFM_SUCCESS) {
        read_pmus();
    }
    if (!machine.model.empty()) {
        unsetenv("LIBPFM_FORCE_PMU");
    }
}

NativeEvents::~NativeEvents() = default;

void NativeEvents::read_pmus() {
    constexpr int max_pmus = 4096;  // The library may know more PMUs than its header.
    std::vector<pfm_pmu_info_t> present;
    for (int number = 0; number < max_pmus; ++number) {
        pfm_pmu_info_t pmu{.size = sizeof pmu};
        // Skip the Pentium 4, whose event encoding is different.
        if (function_in<int(int, pfm_pmu_info_t*)>(library_.get(), "pfm_get_pmu_info")(number, &pmu) !=
                PFM_SUCCESS ||
            pmu.type != PFM_PMU_TYPE_CORE || std::string_view(pmu.name).starts_with("netburst")) {
            continue;
        }
        models_.emplace_back(pmu.name);
        if (pmu.is_present != 0) {
            present.push_back(pmu);
        }
    }
    // Intel's architectural events come after the model's.
    std::ranges::stable_partition(present, [](const auto& pmu) { return pmu.pmu != PFM_PMU_INTEL_X86_ARCH; });
    for (const pfm_pmu_info_t& pmu : present) {
        description_ = description_.empty() ? pmu.desc : description_;
        for (int index = pmu.first_event; index != -1;
             index = function_in<decltype(pfm_get_event_next)>(library_.get(), "pfm_get_event_next")(index)) {
            Event event{library_.get(), pmu.name, {.size = sizeof event.info}};
            if (function_in<decltype(pfm_get_event_info)>(library_.get(), "pfm_get_event_info")(
                    index, PFM_OS_NONE, &event.info) == PFM_SUCCESS) {
                events_.push_back(std::move(event));
            }
        }
    }
}

std::optional<EventType> NativeEvents::find(const EventSpec& spec, std::vector<std::string>& notices) const {
    std::optional<EventType> found;
    const Event* without_mask = nullptr;
    for (const Event& event : events_) {
        if (!same_name(event.info.name, spec.name)) {
            continue;
        }
        std::optional<EventType> type = event.select(spec, notices);
        if (!type) {
            without_mask = without_mask != nullptr ? without_mask : &event;
            continue;
        }
        // On a hybrid CPU each kind of core has a table, whose codes carry that kind's type.
        PerfCode& code = type->codes.front();
        const auto kind = std::ranges::find(machine_->kinds, code.type, &CoreKind::perf_type);
        code.kind = kind != machine_->kinds.end() ? kind->name : "";
        if (!found) {
            found = std::move(type);
        } else if (std::ranges::count(found->codes, code.type, &PerfCode::type) == 0) {
            found->codes.push_back(code);
        }
    }
    if (!found && without_mask != nullptr) {
        throw no_such_mask(spec, without_mask->list_masks());
    }
    return found;
}

std::optional<std::uint64_t> NativeEvents::number_of(std::string_view name) const {
    for (const Event& event : events_) {
        if (same_name(event.info.name, name)) {
            // Intel's tables put a fixed mask above the low byte. AMD's event numbers have twelve bits.
            return event.pmu.starts_with("amd") ? event.info.code : event.info.code & byte_mask;
        }
    }
    return std::nullopt;
}

std::vector<std::string> NativeEvents::names() const {
    std::vector<std::string> names;
    names.reserve(events_.size());
    for (const Event& event : events_) {
        names.emplace_back(event.info.name);
    }
    return names;
}

std::vector<ListedEvent> NativeEvents::list() const {
    std::vector<ListedEvent> listed;
    for (const Event& event : events_) {
        std::vector<UnitMask> masks = event.list_masks();
        const std::optional<PerfCode> code = event.encode(event.default_mask(masks));
        if (code && (!machine_->knows || machine_->knows(*code)) &&
            std::ranges::count(listed, event.info.name, &ListedEvent::name) == 0) {
            listed.push_back({.name = event.info.name,
                              .description = event.info.desc,
                              .default_mask = masks.empty() ? 0 : mask_in(*code),
                              .masks = std::move(masks)});
        }
    }
    return listed;
}

std::string NativeEvents::unavailable_reason() const {
    if (!library_) {
        return "The CPU's own events need the library libpfm4, which is not installed.";
    }
    return events_.empty()
               ? "This release of libpfm4 does not know the CPU's own events: give their codes, as in r00c0."
               : "";
}

}  // namespace op
