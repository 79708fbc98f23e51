#include "libop/symbols/demangle.h"

#include "libop/symbols/bounded_child.h"
#include "libop/symbols/short_types.h"

// Without this, libiberty.h declares a basename() that clashes with the C library's.
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // Fedora gives libiberty's headers no directory of their own.
#endif

#include <algorithm>

namespace op {
namespace {

constexpr std::size_t max_name_length = 65536;
constexpr std::size_t max_result_length = 65536;
/// libiberty refuses longer C++ names unless its recursion limit is off. Real templates can be longer.
constexpr std::size_t max_safe_name_length = DEMANGLE_RECURSION_LIMIT / 2;
constexpr Nanoseconds time_for_risky_name = 200 * millisecond;

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

struct ResultTooLong {};

/// Back references let a short name expand exponentially. Throwing is the only way to stop libiberty.
void append_piece(const char* piece, std::size_t size, void* result) {
    std::string& text = *static_cast<std::string*>(result);
    if (text.size() + size > max_result_length) {
        throw ResultTooLong{};
    }
    text.append(piece, size);
}

/// Empty on failure.
std::string run_demangler(Demangler demangler, std::string_view name) {
    const int options =
        DMGL_PARAMS | DMGL_ANSI | (name.size() > max_safe_name_length ? DMGL_NO_RECURSE_LIMIT : 0);
    try {
        std::string text;
        return demangler(std::string(name).c_str(), options, append_piece, &text) != 0 ? text : "";
    } catch (const ResultTooLong&) {
        return {};
    }
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// Whether libiberty might overflow the stack, or loop for a very long time without output. That happens with
/// a C++ pack expansion that has many back references, and with a Rust binder that has many lifetimes.
bool is_risky(std::string_view name) {
    constexpr std::ptrdiff_t harmless_references = 24;
    if (name.size() > max_safe_name_length) {
        return true;
    }
    if (name.starts_with("_R")) {
        return contains(name, "FG") || contains(name, "DG");
    }
    const bool has_pack = contains(name, "Dp") || contains(name, "sp") || contains(name, "sZ");
    return has_pack && std::ranges::count(name, '_') > harmless_references;
}

std::string run_safely(Demangler demangler, std::string_view name) {
    if (!is_risky(name)) {
        return run_demangler(demangler, name);
    }
    return run_in_bounded_child([&] { return run_demangler(demangler, name); }, time_for_risky_name)
        .value_or("");
}

/// The length of the Rust symbol in `name`, without suffixes that libiberty would drop. 0 if it is not Rust.
std::size_t rust_name_size(std::string_view name) {
    if (name.starts_with("_RN") || name.starts_with("_RI")) {
        return std::min(name.find('.'), name.size());
    }
    // Rust's legacy mangling is C++'s, with a hash at the end: "17h", 16 hex digits and "E".
    constexpr std::size_t hash_size = 20;
    if (name.starts_with("_ZN")) {
        for (std::size_t hash = name.find("17h"); hash != std::string_view::npos;
             hash = name.find("17h", hash + 1)) {
            const std::size_t end = hash + hash_size;
            if (end <= name.size() && name[end - 1] == 'E' && (end == name.size() || name[end] == '.')) {
                return end;
            }
        }
    }
    return 0;
}

/// Empty on failure.
std::string demangle_without_tag(std::string_view name, Demangle style) {
    if (const std::size_t size = rust_name_size(name); size != 0) {
        if (std::string text = run_safely(rust_demangle_callback, name.substr(0, size)); !text.empty()) {
            return text.append(name.substr(size));
        }
    }
    if (!name.starts_with("_Z")) {
        return {};
    }
    const std::string text = run_safely(cplus_demangle_v3_callback, name);
    return style == Demangle::smart ? shorten_standard_types(text) : text;
}

}  // namespace

std::string demangle(std::string_view name, Demangle style) {
    if (style == Demangle::none || name.size() > max_name_length ||
        name.find('\0') != std::string_view::npos) {
        return std::string(name);
    }
    const std::string_view mangled = name.substr(0, name.find('@'));
    std::string text = demangle_without_tag(mangled, style);
    return text.empty() ? std::string(name) : text.append(name.substr(mangled.size()));
}

}  // namespace op
