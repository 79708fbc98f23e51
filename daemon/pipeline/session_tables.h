// Gives images and contexts their ids at their first sample, and collects their table entries.
#pragma once

#include "daemon/host/host.h"
#include "daemon/keeper/image_keeper.h"
#include "daemon/tasks/live_task.h"
#include "libop/base/lasting_memory.h"

#include <tsl/robin_map.h>

namespace op {

class SessionTables {
public:
    SessionTables(Host& host, Counters& counters) : host_(&host), counters_(&counters) {}

    /// Begins a recording: everything will be described afresh.
    void restart() { *this = {*host_, *counters_}; }
    /// Between two windows: images will be described afresh, under new ids.
    void forget_images();
    /// Between two windows: bounds the memory spent on images that nothing maps any more.
    void tidy();

    ImageId id_of(const ImageRef& image) {
        const auto known = by_identity_.find(image->identity);
        return known != by_identity_.end() && !known->second.image.expired() ? known->second.id
                                                                             : describe(image);
    }

    ContextId context_of(LiveTask& task) {
        return task.context != ContextId::none ? task.context : describe(task);
    }

    [[nodiscard]] std::string sample_file_of(ImageId image) const;
    [[nodiscard]] TablesPage take_page() { return std::exchange(page_, {}); }
    [[nodiscard]] std::vector<KeepRequest> take_images_to_keep() { return std::exchange(to_keep_, {}); }

private:
    struct Described {
        ImageId id{};
        std::weak_ptr<const MappedImage> image;
    };

    ImageId describe(const ImageRef& image);
    ContextId describe(LiveTask& task);

    Host* host_;
    Counters* counters_;
    std::uint32_t last_image_ = 0;
    std::uint32_t last_context_ = 0;
    /// Entries outlive their images, so a program that runs again and again is described once.
    tsl::robin_map<std::uint64_t, Described> by_identity_;
    std::pmr::map<ImageId, std::pmr::string> sample_files_{lasting_memory()};
    std::size_t size_after_tidying_ = 0;
    TablesPage page_;
    std::vector<KeepRequest> to_keep_;
};

}  // namespace op
