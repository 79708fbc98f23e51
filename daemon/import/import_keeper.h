// Copies an import's images into the store while its samples are still being counted.
#pragma once

#include "daemon/import/build_id_search.h"
#include "daemon/keeper/image_keeper.h"

#include <future>

namespace op {

class ImportKeeper {
public:
    ImportKeeper(std::shared_ptr<const ImageSink> store, const BuildIdSearch& search)
        : search_(&search), keeper_(std::move(store), {}) {}

    /// For the kernel's image, which is shared without its table: to encode that takes as long as many
    /// samples.
    void set_kernel_symbols(std::vector<Symbol> symbols);

    /// Throws past the limit on images.
    void add(KeepRequest request);

    /// One for each that was added. Throws if the store has no room.
    [[nodiscard]] std::vector<ImageContent> finish();

    [[nodiscard]] std::size_t image_count() const { return images_.size(); }
    [[nodiscard]] std::size_t found_count() const;

private:
    void add_debug_symbols(const MappedImage& image, ImageContent& content) const;

    const BuildIdSearch* search_;
    std::future<std::string> kernel_table_;
    std::map<ImageId, ImageRef> images_;
    std::map<FileStamp, std::vector<ImageId>> by_file_;  ///< One file may stand for any number of paths.
    std::vector<KeepRequest> postponed_;
    ImageKeeper keeper_;
};

}  // namespace op
