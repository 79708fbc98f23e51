// One of OProfile's sample files: a header, then a hash table of counts. Nothing here touches the disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

/// Where the recording machine's compiler put each field. The defaults are version 0x13 on x86-64.
struct OProfileAbi {
    std::size_t header_size = 72;
    std::size_t is_kernel = 24;
    std::size_t cpu_speed = 32;
    std::size_t time = 40;
    std::size_t time_size = 8;
    std::size_t callee_is_kernel = 48;
    std::size_t anonymous_start = 56;
    std::size_t callee_anonymous_start = 64;
    std::size_t description_size = 32;
    std::size_t node_size = 16;
};

/// From the text of a session directory's `abi`. Empty if it lacks a size, or the sizes do not fit together.
[[nodiscard]] std::optional<OProfileAbi> parse_oprofile_abi(std::string_view text);

struct OProfileCount {
    std::uint64_t key = 0;  ///< An offset; or for an arc, the caller's above the callee's, in 32 bits each.
    std::uint32_t count = 0;

    friend bool operator==(const OProfileCount&, const OProfileCount&) = default;
};

struct OProfileFile {
    std::uint32_t version = 0;
    std::uint32_t cpu_type = 0;
    std::uint32_t event_code = 0;
    std::uint32_t unit_mask = 0;
    std::uint32_t period = 0;
    bool is_kernel = false;  ///< For arcs, this and `time` are the caller's.
    bool callee_is_kernel = false;
    double cpu_mhz = 0;
    std::uint64_t time = 0;  ///< When the image was last modified, in seconds. 0 if unknown.
    std::uint64_t anonymous_start = 0;
    std::uint64_t callee_anonymous_start = 0;
    std::vector<OProfileCount> counts;  ///< No count is 0. A key can appear more than once.
    /// What is wrong with the file, as a clause to follow its name. `counts` then has only those that can be
    /// trusted.
    std::string problem;
};

/// Accepts either byte order. Tries the layout `abi`, then those of x86-64 and i386.
[[nodiscard]] OProfileFile parse_oprofile_file(std::string_view bytes,
                                               const std::optional<OProfileAbi>& abi = {});

/// In the default layout, with empty hash buckets: it can be read, but not added to.
[[nodiscard]] std::string encode_oprofile_file(const OProfileFile& file);

/// The largest file that is read: room for 33 million addresses.
inline constexpr std::size_t max_oprofile_file_size = std::size_t{1} << 30U;

/// How a path below a session names an image.
struct OProfileImageName {
    enum class Kind : std::uint8_t { file, kernel, anonymous };

    Kind kind = Kind::file;
    std::string name;  ///< A full path, a module's name, or a label such as "[heap]".
    // Of anonymous code.
    std::uint32_t pid = 0;
    std::uint64_t start = 0;
    std::uint64_t last = 0;
};

/// The fields that are encoded in a sample file's path.
struct OProfilePath {
    OProfileImageName application;
    OProfileImageName image;
    std::optional<OProfileImageName> callee;  ///< If the file holds arcs, from `image` into this.
    std::string event;
    std::uint64_t period = 0;
    std::uint64_t unit_mask = 0;
    std::optional<std::uint32_t> pid;
    std::optional<std::uint32_t> tid;
    std::optional<std::uint32_t> cpu;
};

/// `path` starts below the session's directory. Empty if it is not a sample file's.
[[nodiscard]] std::optional<OProfilePath> parse_oprofile_path(std::string_view path);

}  // namespace op
