// SESSION-DIR/images/: copies of images and symbol tables, each named by the hash of its content.
#pragma once

#include "libop/base/content_hash.h"
#include "libop/base/file_stamp.h"
#include "libop/elf/elf_range.h"
#include "libop/files/directory.h"
#include "libop/files/free_space.h"
#include "libop/format/tables.h"
#include "libop/images/image_sink.h"
#include "libop/symbols/symbol.h"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace op {

inline constexpr std::size_t image_piece_size = std::size_t{256} << 10U;

/// The store's disk usage and its limit, in bytes. One thread sets the limit while another fills the store.
struct ImageQuota {
    std::atomic<std::uint64_t> taken = 0;
    std::atomic<std::uint64_t> limit = UINT64_MAX;
    std::atomic<std::uint64_t> refused = 0;  ///< The size of the last file that did not fit.
};

class ImageStore final : public ImageSink {
public:
    explicit ImageStore(Directory dir) : dir_(std::move(dir)) {}
    /// A store that leaves some disk space free for other programs.
    [[nodiscard]] static ImageStore for_recorder(Directory dir);

    [[nodiscard]] bool store_file(int fd, const std::string& hash, const WriteLock& lock = {}) const override;
    [[nodiscard]] std::string store_symbols(std::string_view table) const override;
    [[nodiscard]] bool holds(const std::string& name) const override { return dir_.contains(name); }
    [[nodiscard]] bool was_removed() const override { return is_unlinked(dir_.fd()); }

    /// Returns the disk space freed.
    std::uint64_t remove(const std::string& name) const;

    [[nodiscard]] const Directory& folder() const { return dir_; }
    [[nodiscard]] ImageQuota& room() const { return *quota_; }

private:
    [[nodiscard]] bool has_complete_file(const std::string& name, std::uint64_t size) const;
    void check_quota(std::uint64_t size, std::uint64_t limit) const;
    void check_space_for_table(std::uint64_t size) const;

    Directory dir_;
    std::unique_ptr<ImageQuota> quota_ = std::make_unique<ImageQuota>();
    std::unique_ptr<SpaceBudget> copy_space_ = std::make_unique<SpaceBudget>(SpaceUse::unlimited);
    std::unique_ptr<SpaceBudget> table_space_ = std::make_unique<SpaceBudget>(SpaceUse::unlimited);
};

/// A temporary file in the store. publish() renames it to `name`, if its content has the hash in that name. A
/// thread may have only one at a time.
class ImageDraft {
public:
    ImageDraft(Directory store, std::string name);
    ImageDraft(const ImageDraft&) = delete;
    ImageDraft& operator=(const ImageDraft&) = delete;
    ~ImageDraft();

    void add(std::string_view bytes);
    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] bool publish();

private:
    Directory store_;
    std::string name_;
    std::string draft_name_;
    UniqueFd file_;
    ContentHasher hasher_;
    std::uint64_t size_ = 0;
};

[[nodiscard]] std::string symbols_file_name(const std::string& hash);

/// The hashes of an image's stored symbol tables.
[[nodiscard]] std::vector<std::string> table_hashes(const ImageContent& content);

/// The names of an image's files in the store.
[[nodiscard]] std::vector<std::string> stored_names(const ImageContent& content);

[[nodiscard]] std::string encode_symbols(std::span<const Symbol> symbols);

/// The hash of the file's whole content. `use` is given each piece of it.
[[nodiscard]] std::string hash_file(int fd, const std::function<void(std::string_view)>& use = {});

[[nodiscard]] std::string kept_image_path(const std::string& store_path, const std::string& hash);

using SymbolChoice = std::function<bool(const ElfRange&)>;

/// Loads the symbols that `wanted` accepts, or all if it is unset. Empty if the table is missing or damaged.
[[nodiscard]] std::optional<std::vector<Symbol>> load_kept_symbols(const std::string& store_path,
                                                                   const std::string& hash,
                                                                   const SymbolChoice& wanted = {});

}  // namespace op
