// Gives images and contexts their ids at their first sample, and collects their table entries.
#pragma once

#include "daemon/host/host.h"
#include "daemon/keeper/image_keeper.h"
#include "daemon/runtimes/runtimes.h"
#include "daemon/tasks/live_task.h"
#include "libop/base/lasting_memory.h"

#include <tsl/robin_map.h>

namespace op {

class SessionTables {
public:
    SessionTables(Host& host, Runtimes& runtimes, Counters& counters)
        : host_(&host), runtimes_(&runtimes), counters_(&counters) {}

    /// Begins a recording: everything will be described afresh.
    void restart();
    /// Between two windows: images and source functions will be described afresh, under new ids.
    void forget_images();
    /// Between two windows: bounds the memory spent on images that nothing maps any more.
    void tidy();

    ImageId id_of(const ImageRef& image) {
        const auto known = by_identity_.find(image->identity);
        return known != by_identity_.end() && !known->second.image.expired() ? known->second.id
                                                                             : describe(image);
    }

    std::pair<ImageId, FileOffset> place_of(const RuntimeFunction& function, std::uint32_t line) {
        if (function.stored.generation != generation_) {
            describe(function);
        }
        return {function.stored.image, SourcePosition{function.stored.id, line}.offset()};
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
    void describe(const RuntimeFunction& function);
    ContextId describe(LiveTask& task);
    void forget_sources();

    Host* host_;
    Runtimes* runtimes_;
    Counters* counters_;
    std::uint32_t last_image_ = 0;
    std::uint32_t last_context_ = 0;
    /// Entries outlive their images, so a program that runs again and again is described once.
    tsl::robin_map<std::uint64_t, Described> by_identity_;
    std::pmr::map<ImageId, std::pmr::string> sample_files_{lasting_memory()};
    std::size_t size_after_tidying_ = 0;
    std::uint32_t last_function_ = 0;
    std::uint64_t generation_ = 1;  ///< It grows whenever the next two are emptied.
    std::map<std::pair<std::string, std::optional<std::uint32_t>>, ImageId>
        source_files_;  ///< By path and owner.
    std::map<std::tuple<ImageId, std::uint32_t, std::string>, SourceFunctionId> source_functions_;
    TablesPage page_;
    std::vector<KeepRequest> to_keep_;
};

}  // namespace op
