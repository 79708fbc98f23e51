// SESSION-DIR/images/: copies of images and symbol tables, each named by the hash of its content.
#pragma once

#include "libop/base/directory.h"
#include "libop/base/file_stamp.h"
#include "libop/symbols/symbol.h"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace op {

/// Storing throws on failure, and does nothing if that content is there already.
class ImageStore {
public:
    explicit ImageStore(Directory folder) : folder_(std::move(folder)) {}

    /// Copies the file, whose content should have `hash`. False, with nothing stored, if it does not.
    [[nodiscard]] bool store_file(int fd, const std::string& hash) const;

    /// Takes what encode_symbols() gave, and returns its hash.
    [[nodiscard]] std::string store_symbols(std::string_view table) const;

    [[nodiscard]] bool was_removed() const { return is_unlinked(folder_.fd()); }

private:
    Directory folder_;
};

[[nodiscard]] std::string encode_symbols(std::span<const Symbol> symbols);

/// The hash of the file's whole content.
[[nodiscard]] std::string hash_file(int fd);

[[nodiscard]] std::string kept_image_path(const std::string& store_path, const std::string& hash);

/// Empty if the table is missing or damaged.
[[nodiscard]] std::optional<std::vector<Symbol>> load_kept_symbols(const std::string& store_path,
                                                                   const std::string& hash);

}  // namespace op
