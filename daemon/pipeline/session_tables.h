// Gives images and contexts their ids at their first sample, and collects their table entries.
#pragma once

#include "daemon/keeper/image_keeper.h"
#include "daemon/tasks/live_task.h"
#include "libop/base/lasting_memory.h"

#include <unordered_map>

namespace op {

class SessionTables {
public:
    /// Begins a recording: everything will be described afresh.
    void restart();
    /// Between two windows: images will be described afresh, under new ids.
    void forget_images();
    /// Between two windows: bounds the memory that images which nothing maps any more take.
    void tidy();

    ImageId id_of(const std::shared_ptr<TrackedImage>& image) {
        return image->described.serial == serial_ ? image->described.id : describe(image);
    }

    ContextId context_of(LiveTask& task) {
        return task.context != ContextId::none ? task.context : describe(task);
    }

    [[nodiscard]] std::string sample_file_of(ImageId image) const;
    [[nodiscard]] TablesPage take_page() { return std::exchange(page_, {}); }
    [[nodiscard]] std::vector<KeepRequest> take_images_to_keep() { return std::exchange(to_keep_, {}); }

private:
    ImageId describe(const std::shared_ptr<TrackedImage>& image);
    ContextId describe(LiveTask& task);

    struct Described {
        ImageId id{};
        std::shared_ptr<const std::pmr::string> sample_file;
    };

    std::uint32_t serial_ = 1;
    std::uint32_t last_image_ = 0;
    std::uint32_t last_context_ = 0;
    /// A file that is mapped again and again, by one short process after another, is described once.
    std::pmr::unordered_map<std::pmr::string, Described> by_identity_{lasting_memory()};
    std::pmr::unordered_map<ImageId, std::shared_ptr<const std::pmr::string>> sample_files_{lasting_memory()};
    TablesPage page_;
    std::vector<KeepRequest> to_keep_;
};

}  // namespace op
