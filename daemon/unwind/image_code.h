// One image's unwind tables and machine code, fetched from the host as they are needed.
#pragma once

#include "daemon/host/host.h"
#include "daemon/unwind/architecture.h"

namespace op {

/// It keeps no file open, and no image alive: each call is given the image.
class ImageCode {
public:
    ImageCode(Host& host, std::uint64_t identity) : host_(&host), identity_(identity) {}

    [[nodiscard]] std::uint64_t identity() const { return identity_; }
    [[nodiscard]] std::size_t bytes_held() const;

    /// The calls below need this to have succeeded.
    [[nodiscard]] bool load(const ImageRef& image);

    [[nodiscard]] const Architecture& architecture() const { return Architecture::of(eh_frame_->abi); }
    [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const;
    [[nodiscard]] const UnwindTable& table() const { return *eh_frame_; }
    /// In .debug_frame, which is loaded only now.
    [[nodiscard]] std::optional<FrameEntry> find_debug_entry(const ImageRef& image, ElfAddress address);
    /// Valid as long as `image` and this.
    [[nodiscard]] CodeReader reader(const ImageRef& image);

    /// Whether the host has failed to give something since the last load(). What follows from that may be
    /// different next time.
    [[nodiscard]] bool has_failed() const { return retry_at_ != 0; }

private:
    [[nodiscard]] std::string bytes_at(const ImageRef& image, ElfAddress address, std::size_t size);
    void note_failure();

    Host* host_;
    std::uint64_t identity_;
    std::shared_ptr<const UnwindTable> eh_frame_;
    std::shared_ptr<const UnwindTable> debug_frame_;
    FileOffset window_start_;
    std::string window_;  ///< The part of the file that was read last.
    Nanoseconds retry_at_ = 0;
};

}  // namespace op
