#include "libop/base/content_hash.h"

#include "libop/base/text.h"

#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/version.h>

namespace op {
namespace {

std::string digest_of(const nettle_hash& algorithm, void* state) {
    std::string digest(algorithm.digest_size, '\0');
    auto* bytes = reinterpret_cast<std::uint8_t*>(digest.data());
#if NETTLE_VERSION_MAJOR >= 4
    algorithm.digest(state, bytes);
#else
    algorithm.digest(state, digest.size(), bytes);
#endif
    return digest;
}

}  // namespace

ContentHasher::ContentHasher() {
    sha256_init(&state_);
}

void ContentHasher::add(std::string_view bytes) {
    sha256_update(&state_, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
}

std::string ContentHasher::finish() {
    return to_hex(digest_of(nettle_sha256, &state_));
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

std::string md5_of(std::string_view bytes) {
    md5_ctx state{};
    md5_init(&state);
    md5_update(&state, bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    return digest_of(nettle_md5, &state);
}

}  // namespace op
