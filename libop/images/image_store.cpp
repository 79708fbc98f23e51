#include "libop/images/image_store.h"

#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/file_stamp.h"
#include "libop/elf/byte_cursor.h"
#include "libop/format/block.h"
#include "libop/format/message.h"
#include "libop/images/disk_use.h"

#include <fcntl.h>
#include <fmt/format.h>

namespace op {
namespace {

struct SymbolColumns {
    std::vector<std::uint64_t> gaps;  ///< From the end of the previous symbol, modulo 2^64.
    std::vector<std::uint64_t> sizes;
    std::vector<std::uint64_t> name_lengths;
    std::string names;
    std::vector<std::uint64_t> alias_owners;  ///< Symbol indexes in this block, in ascending order.
    std::vector<std::uint64_t> alias_lengths;
    std::string aliases;
};

template <class F>
void fields(F& field, SymbolColumns& value) {
    field(1, value.gaps);
    field(2, value.sizes);
    field(3, value.name_lengths);
    field(4, value.names);
    field(5, value.alias_owners);
    field(6, value.alias_lengths);
    field(7, value.aliases);
}

/// Encodes one block's worth of symbols, and removes them from the front of `symbols`.
std::string take_symbols(std::span<const Symbol>& symbols) {
    constexpr std::size_t names_per_block = std::size_t{512} << 10U;
    SymbolColumns columns;
    ElfAddress end;
    for (; !symbols.empty() &&
           columns.names.size() + columns.aliases.size() + columns.gaps.size() < names_per_block;
         symbols = symbols.subspan(1)) {
        const Symbol& symbol = symbols.front();
        const std::string_view name = std::string_view(symbol.name).substr(0, names_per_block);
        for (const std::string& alias : symbol.aliases) {
            if (columns.aliases.size() + alias.size() < 2 * names_per_block) {
                columns.alias_owners.push_back(columns.gaps.size());
                columns.alias_lengths.push_back(alias.size());
                columns.aliases += alias;
            }
        }
        columns.gaps.push_back(symbol.start - end);
        columns.sizes.push_back(symbol.size);
        columns.name_lengths.push_back(name.size());
        columns.names += name;
        end = symbol.start + symbol.size;
    }
    return message::Encoder::encode(columns);
}

bool append_symbols(std::string_view payload, const SymbolChoice& wanted, std::vector<Symbol>& symbols) {
    SymbolColumns columns;
    if (!message::try_decode(payload, columns) || columns.sizes.size() != columns.gaps.size() ||
        columns.name_lengths.size() != columns.gaps.size() ||
        columns.alias_lengths.size() != columns.alias_owners.size()) {
        return false;
    }
    std::string_view names = columns.names;
    ByteCursor alias_names(columns.aliases);
    std::size_t alias = 0;
    ElfAddress end;
    for (std::size_t i = 0; i < columns.gaps.size(); ++i) {
        if (columns.name_lengths[i] > names.size()) {
            return false;
        }
        std::vector<std::string> aliases;
        for (; alias < columns.alias_owners.size() && columns.alias_owners[alias] == i; ++alias) {
            aliases.emplace_back(alias_names.take(columns.alias_lengths[alias]));
        }
        const ElfRange range{end + columns.gaps[i], columns.sizes[i]};
        if (!wanted || wanted(range)) {
            symbols.push_back({range.start, range.size, std::string(names.substr(0, columns.name_lengths[i])),
                               std::move(aliases)});
        }
        names.remove_prefix(columns.name_lengths[i]);
        end = range.start + range.size;
    }
    return alias == columns.alias_owners.size() && !alias_names.failed();
}

void for_each_piece(int fd, const std::function<void(std::string_view)>& use) {
    const std::uint64_t size = stamp_of(fd).value_or(FileStamp{}).size;
    for (std::uint64_t offset = 0; offset < size; offset += image_piece_size) {
        use(read_at(fd, offset, image_piece_size));
    }
}

}  // namespace

std::string symbols_file_name(const std::string& hash) {
    return hash + ".symbols";
}

std::vector<std::string> table_hashes(const ImageContent& content) {
    std::vector<std::string> hashes{content.symbols_hash, content.functions_hash};
    std::erase(hashes, "");
    return hashes;
}

std::vector<std::string> stored_names(const ImageContent& content) {
    std::vector<std::string> names;
    if (content.kept) {
        names.push_back(content.hash);
    }
    std::ranges::transform(table_hashes(content), std::back_inserter(names), symbols_file_name);
    return names;
}

std::string hash_file(int fd, const std::function<void(std::string_view)>& use) {
    ContentHasher hasher;
    for_each_piece(fd, [&](std::string_view piece) {
        hasher.add(piece);
        if (use) {
            use(piece);
        }
    });
    return hasher.finish();
}

ImageDraft::ImageDraft(Directory store, std::string name)
    : store_(std::move(store)), name_(std::move(name)), draft_name_(fmt::format(".copying.{}", gettid())) {
    store_.remove(draft_name_);
    file_ = store_.open_file(draft_name_, O_WRONLY | O_CREAT | O_EXCL);
}

ImageDraft::~ImageDraft() {
    unlinkat(store_.fd(), draft_name_.c_str(), 0);
}

void ImageDraft::add(std::string_view bytes) {
    write_all(file_.get(), bytes, store_.path_of(name_));
    hasher_.add(bytes);
    size_ += bytes.size();
}

bool ImageDraft::publish() {
    const bool hash_matches = name_.starts_with(hasher_.finish());
    if (hash_matches) {
        store_.rename(draft_name_, name_);
    }
    return hash_matches;
}

ImageStore ImageStore::for_recorder(Directory dir) {
    ImageStore store(std::move(dir));
    store.copy_space_ = std::make_unique<SpaceBudget>(SpaceUse::optional);
    store.table_space_ = std::make_unique<SpaceBudget>(SpaceUse::essential);
    return store;
}

bool ImageStore::has_complete_file(const std::string& name, std::uint64_t size) const {
    const struct stat stored = dir_.status_of(name);
    return S_ISREG(stored.st_mode) && stamp_of(stored).size == size;
}

void ImageStore::check_quota(std::uint64_t size, std::uint64_t limit) const {
    if (quota_->taken + disk_usage(size) > limit) {
        quota_->refused = disk_usage(size);
        throw Error("there is no room for it within --max-size");
    }
}

void ImageStore::check_space_for_table(std::uint64_t size) const {
    if (!table_space_->allows(free_space_at(dir_.fd()), size, true)) {  // Some may have been removed.
        std::vector<FileLength> tables = files_in(dir_);
        std::erase_if(tables,
                      [](const FileLength& file) { return !file.name.ends_with(symbols_file_name("")); });
        table_space_->lower_to(total_disk_usage(tables), tables.size());
        table_space_->check(dir_.fd(), size, true, "to " + dir_.path());
    }
}

bool ImageStore::store_file(int fd, const std::string& hash, const WriteLock& lock) const {
    const std::uint64_t size = stamp_of(fd).value_or(FileStamp{}).size;
    if (has_complete_file(hash, size)) {
        return true;
    }
    // Check again after each piece, as other programs may be filling the disk.
    const auto check_space = [&](std::uint64_t written) {
        copy_space_->check(dir_.fd(), disk_usage(size - std::min(size, written)), written == 0,
                           "to " + dir_.path());
    };
    check_space(0);
    check_quota(size, quota_->limit);
    const auto lock_writes = [&] { return lock ? lock() : std::unique_lock<std::mutex>(); };
    ImageDraft draft(dir_.duplicate(), hash);
    for_each_piece(fd, [&](std::string_view piece) {
        const auto writing = lock_writes();
        draft.add(piece);
        check_space(draft.size());
    });
    const auto writing = lock_writes();
    if (!draft.publish()) {
        return false;
    }
    quota_->taken += disk_usage(size);
    copy_space_->add(disk_usage(size), true);
    return true;
}

std::uint64_t ImageStore::remove(const std::string& name) const {
    const std::uint64_t room = disk_usage(dir_, name);
    dir_.remove(name);
    quota_->taken -= std::min<std::uint64_t>(room, quota_->taken);
    return room;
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
    if (!has_complete_file(symbols_file_name(hash), table.size())) {
        // Tables may exceed the limit a little: they are needed most when copies no longer fit.
        const std::uint64_t limit = quota_->limit;
        check_quota(table.size(), limit + std::min(limit / 16, UINT64_MAX - limit));
        check_space_for_table(disk_usage(table.size()));
        ImageDraft draft(dir_.duplicate(), symbols_file_name(hash));
        draft.add(table);
        if (draft.publish()) {
            quota_->taken += disk_usage(table.size());
            table_space_->add(disk_usage(table.size()), true);
        }
    }
    return hash;
}

std::string kept_image_path(const std::string& store_path, const std::string& hash) {
    return fmt::format("{}/{}", store_path, hash);
}

std::optional<std::vector<Symbol>> load_kept_symbols(const std::string& store_path, const std::string& hash,
                                                     const SymbolChoice& wanted) {
    const std::string path = kept_image_path(store_path, symbols_file_name(hash));
    const UniqueFd file = open_regular_file(path);
    if (!file || hash_file(file.get()) != hash) {
        return std::nullopt;
    }
    std::vector<Symbol> symbols;
    const auto damage = read_blocks(
        file.get(), stamp_of(file.get()).value_or(FileStamp{}).size, path, [&](const Block& block) {
            return block.kind == BlockKind::symbols && append_symbols(block.payload, wanted, symbols);
        });
    return damage.empty() ? std::optional(std::move(symbols)) : std::nullopt;
}

}  // namespace op
