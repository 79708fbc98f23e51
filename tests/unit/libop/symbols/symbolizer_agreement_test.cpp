// Compares functions, inline chains and lines with llvm-symbolizer's. doc/testing.md has the differences
// that are allowed.
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/elf/symbol_entries.h"
#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"

#include <elf.h>
#include <fmt/format.h>

#include <filesystem>
#include <set>

namespace op {
namespace {

constexpr std::uint64_t address_count = 10000;

struct Frame {
    std::string name;
    std::string place;
};
using Frames = std::vector<Frame>;  // Innermost first.

std::string place_of(std::string_view file, std::string_view line) {
    return line == "0" ? "none"
                       : fmt::format("{}:{}", std::filesystem::path(file).lexically_normal().string(), line);
}

Frames our_frames(ImageSymbols& symbols, ElfAddress address) {
    Frames frames;
    SourceLine source = symbols.line_at(address).value_or(SourceLine{});
    for (const InlinedCall& call : symbols.inlines_at(address)) {
        frames.push_back({call.name, place_of(source.file, std::to_string(source.line))});
        source = call.call_site;
    }
    frames.push_back(
        {symbols.function_at(address)->name, place_of(source.file, std::to_string(source.line))});
    return frames;
}

/// Each frame is a line with the name and one with FILE:LINE:COLUMN. An empty line ends an address.
std::vector<Frames> parse_frames(std::string_view output) {
    std::vector<Frames> all(1);
    const std::vector<std::string_view> lines = split(trim(output), '\n');
    for (std::size_t at = 0; at < lines.size(); ++at) {
        if (lines[at].empty()) {
            all.emplace_back();
            continue;
        }
        const std::string_view name = lines[at++];
        const std::vector<std::string_view> fields = split(lines.at(at), ':');
        all.back().push_back({std::string(name), place_of(fields.at(0), fields.at(1))});
    }
    return all;
}

/// Evenly spread over the bytes of all functions.
std::vector<ElfAddress> spread_addresses(std::span<const Symbol> functions) {
    std::uint64_t total = 0;
    for (const Symbol& function : functions) {
        total += function.size;
    }
    std::vector<ElfAddress> addresses;
    std::uint64_t skipped = 0;
    for (const Symbol& function : functions) {
        for (std::uint64_t next = 0;
             (next = addresses.size() * total / address_count) < skipped + function.size;) {
            addresses.push_back(function.start + (next - skipped));
        }
        skipped += function.size;
    }
    return addresses;
}

std::string show(const Frames& frames) {
    std::string text;
    for (const Frame& frame : frames) {
        text += fmt::format("  {} {}\n", frame.name, frame.place);
    }
    return text;
}

/// gcc's name for a function without linkage, to which we add the scopes.
bool is_qualified_form(const std::string& ours, const std::string& theirs) {
    return ours.ends_with("::" + theirs);
}

/// We name a file as the line table does. llvm-symbolizer puts a relative compile directory before it again.
bool is_same_place(const std::string& ours, const std::string& theirs) {
    return ours == theirs || (!ours.starts_with('/') && theirs.ends_with('/' + ours));
}

}  // namespace

class SymbolizerAgreementTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SymbolizerAgreementTest);
    CPPUNIT_TEST(optimized_c_with_a_separate_debug_file);
    CPPUNIT_TEST(optimized_cpp);
    CPPUNIT_TEST_SUITE_END();

    void optimized_c_with_a_separate_debug_file() { compare("libc.so.6"); }

    // gcc's own run-time library is large, and comes with its debug data.
    void optimized_cpp() { compare("libasan.so"); }

    /// Returns the file with the symbol table. Given a stripped image, llvm-symbolizer would not read that.
    std::string read_aliases(const ElfFile& image, const std::string& path) {
        const std::unique_ptr<ElfFile> debug_file = find_debug_file(image, {path});
        const ElfFile& file = debug_file ? *debug_file : image;
        CPPUNIT_ASSERT_MESSAGE(path + " has no debug data", file.has_dwarf());
        for (const SymbolEntry& entry : read_symbol_entries(file, file.find_section_of_type(SHT_SYMTAB))) {
            aliases_.emplace(entry.start, entry.name);
        }
        return std::filesystem::read_symlink(descriptor_path(file.fd()));
    }

    bool agree(const Frames& ours, const Frames& theirs, const Symbol& function) const {
        if (ours.size() != theirs.size()) {
            return false;
        }
        for (std::size_t depth = 0; depth < ours.size(); ++depth) {
            const std::string name = theirs[depth].name.substr(0, theirs[depth].name.find('@'));
            const bool is_other_name = depth + 1 < ours.size() ? is_qualified_form(ours[depth].name, name)
                                                               : aliases_.contains({function.start, name}) ||
                                                                     function.name.ends_with("@plt") ||
                                                                     function.name.starts_with("sub_");
            if ((ours[depth].name != name && !is_other_name) ||
                !is_same_place(ours[depth].place, theirs[depth].place)) {
                return false;
            }
        }
        return true;
    }

    void compare(const std::string& library) {
        const std::string path(trim(shop_.run(fmt::format("realpath $(gcc -print-file-name={})", library))));
        ImageSymbols symbols(ElfFile::open(path), {path});
        const std::string debug_path = read_aliases(symbols.image(), path);
        const std::vector<ElfAddress> addresses = spread_addresses(symbols.functions());
        std::string list;
        for (const ElfAddress address : addresses) {
            list += fmt::format("{:#x}\n", address.value);
        }
        shop_.write("addresses", list);
        const std::vector<Frames> theirs = parse_frames(shop_.run(fmt::format(
            "env -u DEBUGINFOD_URLS llvm-symbolizer --no-demangle --inlines --obj={} <addresses 2>errors",
            debug_path)));
        CPPUNIT_ASSERT_EQUAL(address_count, std::uint64_t{theirs.size()});

        std::string differences;
        std::uint64_t inlined = 0;
        std::uint64_t unnamed = 0;
        for (std::size_t index = 0; index < addresses.size(); ++index) {
            const Frames ours = our_frames(symbols, addresses[index]);
            inlined += ours.size() > 1 ? 1U : 0U;
            unnamed += ours.back().name.starts_with("sub_") ? 1U : 0U;
            if (!agree(ours, theirs[index], *symbols.function_at(addresses[index]))) {
                differences += fmt::format("{:#x}\n{}against\n{}", addresses[index].value, show(ours),
                                           show(theirs[index]));
            }
        }
        CPPUNIT_ASSERT_MESSAGE(differences, differences.empty());
        CPPUNIT_ASSERT(inlined > address_count / 10);
        CPPUNIT_ASSERT_LESS(address_count / 100, unnamed);  // These agree with any name.
    }

    test::Workshop shop_;
    std::set<std::pair<ElfAddress, std::string>> aliases_;
};
REGISTER_SUITE(SymbolizerAgreementTest);

}  // namespace op
