#include "daemon/keeper/keep_image.h"

#include "daemon/images/image_elf.h"
#include "libop/base/content_hash.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/quantity.h"
#include "libop/symbols/elf_symbols.h"
#include "libop/symbols/image_symbols.h"

#include <fmt/format.h>

namespace op {
namespace {

constexpr const char* overwritten = "it was overwritten before it could be copied";
constexpr Nanoseconds max_dwarf_time = 2 * second;

class FileKeeper {
public:
    FileKeeper(const MappedImage& image, const ImageSink& store, KeptImage& content, StoreGate& gate)
        : image_(&image),
          store_(&store),
          content_(&content),
          gate_(&gate),
          fd_(image.file->open()),
          elf_(ElfFile::open(descriptor_path(fd_.get()))) {}

    void keep(const KeepOptions& options) {
        if (!fd_) {
            content_->may_be_retried = true;
            content_->problem = image_->file->lacks_descriptor()
                                    ? out_of_descriptors
                                    : "it could not be opened again to be copied";
            return;
        }
        if (!elf_) {  // It may be anybody's data, and has no names to give.
            content_->problem = is_intact() ? "it is not an ELF file" : overwritten;
            return;
        }
        // The vdso is no file that a report could look for.
        if (!options.copy && image_->info.kind != ImageKind::vdso) {
            content_->problem = hash() ? "it was recorded with --no-keep-images" : overwritten;
        } else if (image_->info.stamp.size > std::min(options.max_size, max_hashed_size)) {
            keep_without_copy(options);
        } else {
            keep_with_copy();
        }
    }

private:
    [[nodiscard]] bool is_intact() const { return image_->file->is_unchanged(fd_.get()); }

    std::string store_symbols(std::span<const Symbol> symbols) {
        const std::string table = encode_symbols(symbols);
        const auto writing = gate_->enter();
        return store_->store_symbols(table);
    }

    /// False if the file has been overwritten.
    bool hash() {
        // Until a vmlinux is hashed, it goes by the hash of its symbol table.
        const bool is_hashed = !content_->hash.empty() && content_->hash != content_->symbols_hash;
        const bool is_due = !is_hashed && image_->info.stamp.size <= max_hashed_size;
        std::string hash = is_due ? hash_file(fd_.get()) : "";
        if (!is_intact()) {
            return false;
        }
        if (is_due) {
            content_->hash = std::move(hash);
        }
        return true;
    }

    void keep_with_copy() {
        try {
            content_->kept =
                hash() && store_->store_file(fd_.get(), content_->hash, [this] { return gate_->enter(); });
        } catch (const Error&) {
            keep_function_table();
            keep_debug_symbols();
            throw;
        }
        if (content_->kept) {
            content_->problem.clear();
            keep_debug_symbols();
        } else {
            content_->problem = overwritten;
        }
    }

    void keep_without_copy(const KeepOptions& options) {
        try {
            keep_function_table();  // First, as a large file may be rebuilt before it has been hashed.
        } catch (const Error&) {
            hash();
            throw;
        }
        content_->problem =
            hash() ? fmt::format("it is over the {} MiB limit on kept images", options.max_size / mebibyte)
                   : overwritten;
        keep_debug_symbols();
    }

    const std::vector<Symbol>& debug_symbols() {
        if (!debug_symbols_) {
            const std::unique_ptr<ElfFile> debug_file = find_debug_file(*elf_, debug_search_for(*image_));
            return debug_symbols_.emplace(debug_file ? read_function_symbols(*debug_file)
                                                     : std::vector<Symbol>{});
        }
        return *debug_symbols_;
    }

    /// A package upgrade replaces the debug file along with the image.
    void keep_debug_symbols() {
        if (content_->symbols_hash.empty() && elf_->find_section(".symtab") == nullptr &&
            !debug_symbols().empty()) {
            content_->symbols_hash = store_symbols(debug_symbols());
        }
    }

    /// The very names that a report would find in the file.
    void keep_function_table() {
        if (!content_->functions_hash.empty() || !image_->symbol_table.empty()) {
            return;
        }
        std::unique_ptr<ElfFile> file = ElfFile::open(descriptor_path(fd_.get()));
        if (!file) {
            return;
        }
        const bool is_stripped = !elf_->has_dwarf() || elf_->find_section(".symtab") == nullptr;
        ImageSymbols symbols(std::move(file), debug_search_for(*image_),
                             is_stripped ? debug_symbols() : std::vector<Symbol>{});
        std::span<const Symbol> functions = symbols.functions();
        std::vector<LoadedRange> segments = loaded_ranges(*elf_);
        if (functions.empty() || !is_intact()) {
            return;
        }
        // A rebuild in the meantime costs only what DWARF adds.
        const std::vector<Symbol> with_aliases = symbols.functions_with_aliases(max_dwarf_time);
        if (!with_aliases.empty() && is_intact()) {
            functions = with_aliases;
        }
        content_->functions_hash = store_symbols(functions);
        content_->segments = std::move(segments);
    }

    const MappedImage* image_;
    const ImageSink* store_;
    KeptImage* content_;
    StoreGate* gate_;
    UniqueFd fd_;
    std::unique_ptr<ElfFile> elf_;
    std::optional<std::vector<Symbol>> debug_symbols_;
};

}  // namespace

std::unique_lock<std::mutex> StoreGate::enter() {
    std::unique_lock lock(mutex);
    if (is_closed) {
        throw Error(file_system_hung);
    }
    return lock;
}

KeptImage keep_image(const MappedImage& image, const ImageSink& store, const KeepOptions& options,
                     const ImageContent& done, StoreGate& gate) {
    KeptImage content{done};
    content.problem = image.problem;
    try {
        if (!image.symbol_table.empty() && content.symbols_hash.empty()) {
            const auto writing = gate.enter();
            content.hash = content.symbols_hash = store.store_symbols(image.symbol_table);
        }
        if (image.file) {
            FileKeeper(image, store, content, gate).keep(options);
        }
    } catch (const std::exception& error) {
        const auto* ours = dynamic_cast<const Error*>(&error);
        content.problem = fmt::format("it could not be kept ({})", error.what());
        content.may_be_retried = content.lacked_room = true;
        content.should_release =
            !content.functions_hash.empty() && ((ours != nullptr && ours->error_number() == ENOSPC) ||
                                                (image.file && is_large_for_free_space(*image.file)));
        if (content.hash.empty() && !image.file) {  // By this, reports join it with a later copy.
            content.hash = content_hash(image.symbol_table);
        }
    }
    return content;
}

}  // namespace op
