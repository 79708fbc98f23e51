// An image's identity: the SHA-256 of its bytes, in lower-case hex.
#pragma once

#include <nettle/sha2.h>

#include <string>
#include <string_view>

namespace op {

class ContentHasher {
public:
    ContentHasher();
    void add(std::string_view bytes);
    [[nodiscard]] std::string finish();

private:
    sha256_ctx state_{};
};

[[nodiscard]] std::string content_hash(std::string_view bytes);

/// Whether `text` has a hash's form, and so is safe to use as a file name.
[[nodiscard]] bool is_content_hash(std::string_view text);

}  // namespace op
