#include "libop/elf/mini_debug_info.h"

#include <lzma.h>
#include <sys/mman.h>

#include <array>

namespace op {
namespace {

constexpr std::uint64_t max_unpacked_size = std::uint64_t{256} << 20U;

bool unpack_into(int fd, std::string_view packed) {
    lzma_stream stream{};
    lzma_ret state = lzma_stream_decoder(&stream, max_unpacked_size, 0);
    stream.next_in = reinterpret_cast<const std::uint8_t*>(packed.data());
    stream.avail_in = packed.size();
    std::array<std::uint8_t, 65536> chunk{};
    while (state == LZMA_OK && stream.total_out < max_unpacked_size) {
        stream.next_out = chunk.data();
        stream.avail_out = chunk.size();
        state = lzma_code(&stream, LZMA_FINISH);
        const std::size_t size = chunk.size() - stream.avail_out;
        if (write(fd, chunk.data(), size) != static_cast<ssize_t>(size)) {
            state = LZMA_MEM_ERROR;
        }
    }
    lzma_end(&stream);
    return state == LZMA_STREAM_END;
}

}  // namespace

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& image) {
    const std::string_view packed = image.contents(image.find_section(".gnu_debugdata"));
    if (packed.empty()) {
        return nullptr;
    }
    UniqueFd memory{memfd_create("gnu_debugdata", MFD_CLOEXEC)};
    if (!memory || !unpack_into(memory.get(), packed)) {
        return nullptr;
    }
    std::unique_ptr<ElfFile> file = ElfFile::open(std::move(memory));
    if (file && !file->build_id().empty() && file->build_id() != image.build_id()) {
        return nullptr;
    }
    return file;
}

}  // namespace op
