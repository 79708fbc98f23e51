#include "libop/store/image_store.h"

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/file_stamp.h"
#include "libop/store/block.h"
#include "libop/store/message.h"

#include <fcntl.h>
#include <fmt/core.h>

namespace op {
namespace {

struct SymbolColumns {
    std::vector<std::uint64_t> gaps;  ///< From the end of the symbol before, wrapping at 64 bits.
    std::vector<std::uint64_t> sizes;
    std::vector<std::uint64_t> name_lengths;
    std::string names;
};

template <class F>
void fields(F& field, SymbolColumns& value) {
    field(1, value.gaps);
    field(2, value.sizes);
    field(3, value.name_lengths);
    field(4, value.names);
}

/// Encodes symbols from the front of `symbols`, as many as suit a block, and removes them.
std::string take_symbols(std::span<const Symbol>& symbols) {
    constexpr std::size_t names_per_block = std::size_t{512} << 10U;
    SymbolColumns columns;
    ElfAddress end;
    for (; !symbols.empty() && columns.names.size() + columns.gaps.size() < names_per_block;
         symbols = symbols.subspan(1)) {
        const Symbol& symbol = symbols.front();
        const std::string_view name = std::string_view(symbol.name).substr(0, names_per_block);
        columns.gaps.push_back(symbol.start - end);
        columns.sizes.push_back(symbol.size);
        columns.name_lengths.push_back(name.size());
        columns.names += name;
        end = symbol.start + symbol.size;
    }
    return message::Encoder::encode(columns);
}

bool append_symbols(std::string_view payload, std::vector<Symbol>& symbols) {
    SymbolColumns columns;
    if (!message::try_decode(payload, columns) || columns.sizes.size() != columns.gaps.size() ||
        columns.name_lengths.size() != columns.gaps.size()) {
        return false;
    }
    std::string_view names = columns.names;
    ElfAddress end;
    for (std::size_t i = 0; i < columns.gaps.size(); ++i) {
        if (columns.name_lengths[i] > names.size()) {
            return false;
        }
        symbols.push_back(
            {end + columns.gaps[i], columns.sizes[i], std::string(names.substr(0, columns.name_lengths[i]))});
        names.remove_prefix(columns.name_lengths[i]);
        end = symbols.back().start + symbols.back().size;
    }
    return true;
}

/// Hashes the file, and hands each piece of it to `use`.
template <class Use>
std::string hash_pieces(int fd, Use use) {
    constexpr std::size_t piece_size = std::size_t{256} << 10U;
    ContentHasher hasher;
    const std::uint64_t size = stamp_of(fd).value_or(FileStamp{}).size;
    for (std::uint64_t offset = 0; offset < size; offset += piece_size) {
        const std::string piece = read_at(fd, offset, piece_size);
        hasher.add(piece);
        use(piece);
    }
    return hasher.finish();
}

std::string symbols_file_name(const std::string& hash) {
    return hash + ".symbols";
}

}  // namespace

std::string hash_file(int fd) {
    return hash_pieces(fd, [](std::string_view) {});
}

bool ImageStore::store_file(int fd, const std::string& hash) const {
    struct stat stored{};
    if (fstatat(folder_.fd(), hash.c_str(), &stored, AT_SYMLINK_NOFOLLOW) == 0 &&
        stamp_of(stored).size == stamp_of(fd).value_or(FileStamp{}).size) {
        return true;
    }
    // One name for every draft, so that a killed recorder leaves at most one behind.
    const std::string draft = ".copying";
    folder_.remove(draft);
    try {
        const UniqueFd copy = folder_.open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
        const std::string name = folder_.path_of(hash);
        if (hash_pieces(fd, [&](std::string_view piece) { write_all(copy.get(), piece, name); }) == hash) {
            folder_.rename(draft, hash);
            return true;
        }
    } catch (const Error&) {
        folder_.remove(draft);
        throw;
    }
    folder_.remove(draft);
    return false;
}

std::string encode_symbols(std::span<const Symbol> symbols) {
    std::string content = file_header();
    while (!symbols.empty()) {
        content += encode_block({.kind = BlockKind::symbols, .payload = take_symbols(symbols)});
    }
    return content;
}

std::string ImageStore::store_symbols(std::string_view table) const {
    std::string hash = content_hash(table);
    if (!folder_.contains(symbols_file_name(hash))) {
        folder_.replace_file(symbols_file_name(hash), table);
    }
    return hash;
}

std::string kept_image_path(const std::string& store_path, const std::string& hash) {
    return fmt::format("{}/{}", store_path, hash);
}

std::optional<std::vector<Symbol>> load_kept_symbols(const std::string& store_path, const std::string& hash) {
    const std::string path = kept_image_path(store_path, symbols_file_name(hash));
    const UniqueFd file = open_regular_file(path);
    if (!file || hash_file(file.get()) != hash) {
        return std::nullopt;
    }
    std::vector<Symbol> symbols;
    const auto damage = read_blocks(
        file.get(), stamp_of(file.get()).value_or(FileStamp{}).size, path, [&](const Block& block) {
            return block.kind == BlockKind::symbols && append_symbols(block.payload, symbols);
        });
    return damage.empty() ? std::optional(std::move(symbols)) : std::nullopt;
}

}  // namespace op
