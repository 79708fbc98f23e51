// Turns a fleet's rows of names into a Session's images, stacks, contexts and causes.
#pragma once

#include "libop/base/hash_map.h"
#include "libop/session/session.h"
#include "pp/fleet/fleet_tables.h"

namespace op::fleet {

/// Add the images first, and then the frames.
class FleetNames {
public:
    struct Site {
        ImageId image{};
        FileOffset offset;
    };

    explicit FleetNames(Session& session);

    void add(const ImageRow& row);
    void reserve_frames(std::size_t count);
    void add(FrameRow frame);

    /// A frame that was not added is in the unknown image.
    [[nodiscard]] Site site_of(Id frame);
    [[nodiscard]] StackId stack_of(const std::vector<Id>& frames);
    [[nodiscard]] ContextId context_of(const std::string& program, const std::string& thread,
                                       const std::string& cgroup);
    /// None unless it is a wait.
    [[nodiscard]] CauseId cause_of(const StackRow& stack);

    [[nodiscard]] bool lacked_frames() const { return lacked_frames_; }

private:
    struct NamedImage {
        ImageId id{};
        std::shared_ptr<NamedCode> code;
        HashMap<std::array<std::uint64_t, 2>, NamedFunction*>
            functions;  ///< By their name's hash, and address.
    };
    struct Link {
        StackId caller{};
        std::uint32_t frame = 0;

        friend bool operator==(const Link&, const Link&) = default;
    };

    static NamedFunction* function_in(NamedImage& image, FunctionName name);
    std::uint32_t index_of(Id frame);

    Session* session_;
    std::map<std::tuple<std::string, std::uint8_t, std::string>, NamedImage> images_;
    HashMap<Id, NamedImage*> images_by_id_;
    std::vector<StackFrame> frames_ = std::vector<StackFrame>(1);  ///< Without callers. The first is unknown.
    HashMap<Id, std::uint32_t> frame_indexes_;
    HashMap<Link, StackId> stacks_;
    std::map<std::tuple<std::string, std::string, std::string>, ContextId, std::less<>> contexts_;
    std::map<std::pair<WaitCause, bool>, CauseId> causes_;
    std::vector<bool>* idle_causes_;
    bool lacked_frames_ = false;
};

}  // namespace op::fleet
