#include "libop/base/content_hash.h"

#include "libop/base/text.h"

namespace op {

ContentHasher::ContentHasher() {
    sha256_init(&state_);
}

void ContentHasher::add(std::string_view bytes) {
    sha256_update(&state_, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
}

std::string ContentHasher::finish() {
    std::string digest(SHA256_DIGEST_SIZE, '\0');
    sha256_digest(&state_, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
    return to_hex(digest);
}

std::string content_hash(std::string_view bytes) {
    ContentHasher hasher;
    hasher.add(bytes);
    return hasher.finish();
}

bool is_content_hash(std::string_view text) {
    return text.size() == std::size_t{2} * SHA256_DIGEST_SIZE &&
           text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace op
