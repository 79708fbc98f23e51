#include "daemon/images/image.h"

#include "libop/base/lasting_memory.h"
#include "libop/base/text.h"
#include "libop/session/generated_code.h"

#include <fmt/format.h>

#include <atomic>

namespace op {

ImageRef share_image(MappedImage image) {
    static std::atomic<std::uint64_t> anonymous_count = 0;
    const FileStamp& stamp = image.info.stamp;
    const std::hash<std::string> hash;
    image.identity = hash(
        image.is_anonymous()
            ? std::to_string(++anonymous_count)
            : fmt::format("{} {} {} {} {} {} {} {}", stamp.device, stamp.inode, stamp.changed,
                          image.file ? image.file->info().first_page_hash : 0, image.info.load_address.value,
                          hash(image.symbol_table), image.problem, image.info.path));
    const std::pmr::polymorphic_allocator<> allocator(image.file ? lasting_memory()
                                                                 : std::pmr::new_delete_resource());
    return std::allocate_shared<MappedImage>(allocator, std::move(image));
}

MappedImage anonymous_image(std::uint32_t pid, RuntimeAddress start, RuntimeAddress end,
                            const std::string& name) {
    return {.info = {.kind = ImageKind::anonymous,
                     .path = anonymous_label(name, pid, start, end),
                     .stamp = {.size = end - start},
                     .load_address = start},
            .mapped_by = pid,
            .anonymous_name = name};
}

bool is_jitdump_path(std::string_view path) {
    return base_name(path).starts_with("jit-") && path.ends_with(".dump");
}

}  // namespace op
