// Hashes of files' contents. An image's identity is the SHA-256 of its bytes, in lower-case hex.
#pragma once

#include <nettle/sha2.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace op {

/// Larger images are not hashed.
inline constexpr std::uint64_t max_hashed_size = std::uint64_t{4} << 30U;

class ContentHasher {
public:
    ContentHasher();
    void add(std::string_view bytes);
    [[nodiscard]] std::string finish();

private:
    sha256_ctx state_{};
};

[[nodiscard]] std::string content_hash(std::string_view bytes);

/// Whether `text` is 64 lower-case hex digits, and so is safe to use as a file name.
[[nodiscard]] bool is_content_hash(std::string_view text);

/// The raw MD5, which DWARF 5 uses as a source file's checksum.
[[nodiscard]] std::string md5_of(std::string_view bytes);

}  // namespace op
