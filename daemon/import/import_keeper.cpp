#include "daemon/import/import_keeper.h"

#include "daemon/images/image_elf.h"
#include "daemon/kernel/kernel_space.h"
#include "libop/base/error.h"
#include "libop/symbols/elf_symbols.h"

#include <fmt/format.h>

namespace op {
namespace {

bool awaits_table(const MappedImage& image) {
    return image.info.kind == ImageKind::kernel && image.symbol_table.empty() && image.problem.empty();
}

}  // namespace

void ImportKeeper::set_kernel_symbols(std::vector<Symbol> symbols) {
    kernel_table_ =
        std::async(std::launch::async, [symbols = std::move(symbols)] { return encode_symbols(symbols); });
}

void ImportKeeper::add(KeepRequest request) {
    constexpr std::size_t max_images = 65536;  // Each gets a file of samples.
    if (images_.size() == max_images) {
        throw Error(fmt::format("the recording has samples in over {} images", max_images),
                    "It may be damaged. If not, record for less time.");
    }
    const MappedImage& image = *(images_[request.id] = request.image);
    if (image.file) {
        std::vector<ImageId>& ids = by_file_[image.info.stamp];
        ids.push_back(request.id);
        if (ids.size() > 1) {
            return;
        }
    }
    // The memory that a huge program's functions take must not count against the recording's limit.
    if (awaits_table(image) || image.info.stamp.size > KeepOptions().max_size) {
        postponed_.push_back(std::move(request));
    } else {
        keeper_.add(std::move(request));
    }
}

void ImportKeeper::add_debug_symbols(const MappedImage& image, ImageContent& content) const {
    const std::unique_ptr<ElfFile> elf = content.symbols_hash.empty() ? open_elf_of(image) : nullptr;
    if (elf && elf->find_section(".symtab") == nullptr) {
        if (const std::unique_ptr<ElfFile> debug_file = search_->find_debug_file(*elf, image.info.path)) {
            content.symbols_hash =
                keeper_.store().store_symbols(encode_symbols(read_function_symbols(*debug_file)));
        }
    }
}

std::vector<ImageContent> ImportKeeper::finish() {
    for (KeepRequest& request : postponed_) {
        if (awaits_table(*request.image) && kernel_table_.valid()) {
            request.image = share_image({.info = request.image->info, .symbol_table = kernel_table_.get()});
        }
        keeper_.add(std::move(request));
    }
    keeper_.wait_until_idle();
    if (const std::vector<std::string> failures = keeper_.forget_failed(); !failures.empty()) {
        throw Error("there is no room for the copies of the recording's images",
                    "Make room, or choose another --session-dir.");
    }
    std::vector<ImageContent> contents;
    for (ImageContent& content : keeper_.take_results()) {
        const MappedImage& image = *images_.at(content.image);
        add_debug_symbols(image, content);
        for (const ImageId id : image.file ? by_file_.at(image.info.stamp) : std::vector{content.image}) {
            contents.emplace_back(content).image = id;
        }
    }
    return contents;
}

std::size_t ImportKeeper::found_count() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(images_, [](const auto& entry) { return entry.second->problem.empty(); }));
}

}  // namespace op
