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

/// Lets one thread bound a store that another fills. In bytes on disk.
struct ImageRoom {
    std::atomic<std::uint64_t> taken = 0;
    std::atomic<std::uint64_t> limit = UINT64_MAX;
    std::atomic<std::uint64_t> refused = 0;  ///< The last that did not fit.
};

class ImageStore final : public ImageSink {
public:
    explicit ImageStore(Directory folder) : folder_(std::move(folder)) {}
    /// One that leaves other programs their disk space.
    [[nodiscard]] static ImageStore for_recorder(Directory folder);

    [[nodiscard]] bool store_file(int fd, const std::string& hash) const override;
    [[nodiscard]] std::string store_symbols(std::string_view table) const override;
    [[nodiscard]] bool holds(const std::string& name) const override { return folder_.contains(name); }
    [[nodiscard]] bool was_removed() const override { return is_unlinked(folder_.fd()); }

    /// Returns the room that it took.
    std::uint64_t remove(const std::string& name) const;

    [[nodiscard]] const Directory& folder() const { return folder_; }
    [[nodiscard]] ImageRoom& room() const { return *room_; }

private:
    [[nodiscard]] bool holds_whole(const std::string& name, std::uint64_t size) const;
    void check_bound(std::uint64_t size, std::uint64_t limit) const;
    void check_space_for_table(std::uint64_t size) const;

    Directory folder_;
    std::unique_ptr<ImageRoom> room_ = std::make_unique<ImageRoom>();
    std::unique_ptr<SpaceBudget> copy_space_ = std::make_unique<SpaceBudget>(SpaceUse::unlimited);
    std::unique_ptr<SpaceBudget> table_space_ = std::make_unique<SpaceBudget>(SpaceUse::unlimited);
};

/// A file of the store that takes its name only once its content has proved to be what the name says.
/// One to a thread at a time.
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

/// The hashes of the symbol tables that it has in an image store.
[[nodiscard]] std::vector<std::string> table_hashes(const ImageContent& content);

/// What it has in an image store.
[[nodiscard]] std::vector<std::string> stored_names(const ImageContent& content);

[[nodiscard]] std::string encode_symbols(std::span<const Symbol> symbols);

/// The hash of the file's whole content. `use` is given each piece of it.
[[nodiscard]] std::string hash_file(int fd, const std::function<void(std::string_view)>& use = {});

[[nodiscard]] std::string kept_image_path(const std::string& store_path, const std::string& hash);

using SymbolChoice = std::function<bool(const ElfRange&)>;

/// Those that are `wanted`, or else all. Empty if the table is missing or damaged.
[[nodiscard]] std::optional<std::vector<Symbol>> load_kept_symbols(const std::string& store_path,
                                                                   const std::string& hash,
                                                                   const SymbolChoice& wanted = {});

}  // namespace op
