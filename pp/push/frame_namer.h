// Names the code in a session's rows, as the fleet's tables have it.
#pragma once

#include "pp/fleet/fleet_tables.h"
#include "pp/query/image_cache.h"
#include "pp/query/image_places.h"

namespace op::fleet {

/// Gives the row its id, which it returns.
template <class Row>
Id add_row(std::map<Id, Row>& rows, Row row) {
    row.id = 0;
    const Id id = row.id = id_of(std::string(Row::table), row);
    rows.try_emplace(id, std::move(row));
    return id;
}

/// Note every site, then call name_all(), and then ask for ids.
class FrameNamer {
public:
    explicit FrameNamer(const Session& session) : session_(&session) {}

    void note(ImageId image, FileOffset offset) { sites_[image].try_emplace(offset); }
    void note(StackId stack);

    /// Whether the recorder has yet to keep an image that was noted.
    [[nodiscard]] bool awaits_images() const;

    /// Opens one image at a time.
    void name_all(ImageCache& images);

    [[nodiscard]] Id frame_at(ImageId image, FileOffset offset) const {
        return sites_.at(image).at(offset).frame;
    }
    /// The frame of its function as a whole.
    [[nodiscard]] Id function_at(ImageId image, FileOffset offset) const {
        return sites_.at(image).at(offset).function;
    }
    /// Outermost first.
    [[nodiscard]] std::vector<Id> frames_of(StackId stack);

    [[nodiscard]] std::map<Id, FrameRow>& rows() { return rows_; }
    [[nodiscard]] std::map<Id, ImageRow>& image_rows() { return images_; }

private:
    struct Ids {
        Id frame = 0;
        Id function = 0;
    };

    void name_image(const Image& image, ImageCache& images);

    const Session* session_;
    std::map<ImageId, std::map<FileOffset, Ids>> sites_;
    HashMap<StackId, Id> stack_frames_;  ///< 0 until it is asked for.
    std::map<Id, FrameRow> rows_;
    std::map<Id, ImageRow> images_;
};

}  // namespace op::fleet
