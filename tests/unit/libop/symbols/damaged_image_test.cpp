#include "libop/symbols/image_symbols.h"
#include "tests/unit/libop/elf/workshop.h"
#include "tests/unit/property.h"

#include <elf.h>

#include <algorithm>

namespace op {
namespace {

constexpr std::string_view victim_source = R"(int puts(const char*);
static inline __attribute__((always_inline)) int hello(void) { return puts(""); }
int main(void) { return hello() + 1; })";

struct Region {
    std::size_t start = 0;
    std::size_t size = 0;
};

struct Specimen {
    std::string bytes;
    std::vector<Region> regions;  ///< Damage is aimed at these, since much of a small file is padding.
    ElfAddress main;
};

template <class Number>
Number pick_below(Number limit) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Number>(0, limit));
}

std::string damage(const Specimen& specimen) {
    std::string bytes = specimen.bytes;
    for (int left = pick_below(12); left >= 0; --left) {
        const Region region = specimen.regions[pick_below(specimen.regions.size())];
        const std::size_t start = region.start + pick_below(region.size);
        const std::size_t size = std::min(std::size_t{1} << pick_below(4U), bytes.size() - start);
        const int value = *rc::gen::element(0, 0xff, pick_below(256));
        bytes.replace(start, size, size, static_cast<char>(value));
    }
    if (pick_below(8) == 0) {
        bytes.resize(pick_below(bytes.size()));
    }
    return bytes;
}

/// How many damaged files gave something to check.
struct Reach {
    std::size_t tried = 0;
    std::size_t with_functions = 0;
    std::size_t with_chains = 0;

    void assert_far_enough() const {
        CPPUNIT_ASSERT_GREATER(tried / 2, with_functions);
        CPPUNIT_ASSERT_GREATER(tried / 50, with_chains);
    }
};

void use_fully(ImageSymbols& symbols, ElfAddress address, Reach& reach) {
    const auto overlap = [](const Symbol& left, const Symbol& right) {
        return right.start <= left.start || right.start - left.start < left.size;
    };
    RC_ASSERT(std::ranges::adjacent_find(symbols.functions(), overlap) == symbols.functions().end());
    for (const Symbol& function : symbols.functions()) {
        RC_ASSERT(symbols.function_at(function.start) == &function);
        RC_ASSERT(!symbols.entry_line(function).has_value() || symbols.has_line_data());
        RC_ASSERT(std::ranges::count(symbols.aliases_of(function), "") == 0);
    }
    RC_ASSERT(!symbols.line_at(address).has_value() || symbols.has_line_data());
    bool has_chain = false;
    for (std::uint64_t offset = 0; offset < 16; ++offset) {
        for (const InlinedCall& call : symbols.inlines_at(address + offset)) {
            has_chain = true;
            RC_ASSERT(!call.name.empty());
            RC_ASSERT(symbols.source_checksum(call.call_site.file).value_or("").size() % 16 == 0U);
        }
    }
    RC_ASSERT(symbols.image().build_id().size() <= 256U);
    RC_ASSERT(symbols.image().bytes_at(address, 16).size() <= 16U);
    reach.with_functions += symbols.functions().empty() ? 0U : 1U;
    reach.with_chains += has_chain ? 1U : 0U;
}

}  // namespace

class DamagedImageTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(DamagedImageTest);
    CPPUNIT_TEST(mutated_and_cut_files_give_a_sound_table_or_none);
    CPPUNIT_TEST(mutated_and_cut_dwz_and_dwo_files_give_a_chain_or_none);
    CPPUNIT_TEST_SUITE_END();

    Specimen build(const std::string& command, const std::string& name = "a") {
        shop_.run(command);
        Specimen specimen{shop_.read(name), {{0, sizeof(Elf64_Ehdr)}, {0, 512}}, shop_.address("a", "main")};
        const auto file = shop_.open(name);
        for (const ElfSection& section : file->sections()) {
            if (section.type != SHT_NOBITS && section.size != 0) {
                specimen.regions.push_back({section.offset.value, section.size});
            }
            if (section.name.starts_with(".debug_info") || section.name.starts_with(".debug_abbrev")) {
                specimen.regions.insert(specimen.regions.end(), 6, {section.offset.value, section.size});
            }
        }
        const std::size_t header_bytes =
            file->sections().size() * (file->address_size() == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr));
        specimen.regions.insert(specimen.regions.end(), 8,
                                {specimen.bytes.size() - header_bytes, header_bytes});
        return specimen;
    }

    void mutated_and_cut_files_give_a_sound_table_or_none() {
        shop_.write("a.c", victim_source);
        const std::vector<Specimen> specimens{
            build("gcc -g -O2 a.c -o a"),
            build("gcc -m32 -gdwarf-4 -gz a.c -o a"),
            build("clang -gdwarf-5 -ffunction-sections -fuse-ld=lld a.c -o a"),
            build("gcc -g a.c -o a; objcopy --only-keep-debug a b; objcopy -g --add-gnu-debuglink=b a"),
            build("gcc -g -O2 -flto a.c -o a; objcopy --compress-debug-sections=zstd a"),
            build("gcc a.c -o b; xz <b >b.xz; objcopy --add-section .gnu_debugdata=b.xz b a")};
        test::assert_property([&] {
            for (const Specimen& specimen : specimens) {
                ++reach_.tried;
                const std::string path = shop_.write("damaged", damage(specimen));
                if (auto file = ElfFile::open(path)) {
                    ImageSymbols symbols(std::move(file), {path});
                    use_fully(symbols, specimen.main, reach_);
                }
            }
        });
        reach_.assert_far_enough();
    }

    void mutated_and_cut_dwz_and_dwo_files_give_a_chain_or_none() {
        shop_.write("a.c", victim_source);
        const Specimen dwz =
            build("gcc -g -O2 a.c -o a; cp a with_dwz; dwz -m common -r with_dwz a", "common");
        const Specimen dwo = build("gcc -g -O2 -gsplit-dwarf -c a.c; gcc a.o -o a", "a.dwo");
        const Specimen dwp = build(
            "clang -gdwarf-5 -O2 -gsplit-dwarf -c a.c -o p.o; clang p.o -o a;"
            "llvm-dwp p.dwo -o packed.dwp; rm p.dwo; mv a packed; gcc a.o -o a",
            "packed.dwp");
        const ElfAddress packed_main = shop_.address("packed", "main");
        test::assert_property([&] {
            shop_.write("common", damage(dwz));
            shop_.write("a.dwo", damage(dwo));
            shop_.write("packed.dwp", damage(dwp));
            for (const auto& [name, address] : {std::pair("with_dwz", dwz.main), std::pair("a", dwo.main),
                                                std::pair("packed", packed_main)}) {
                ImageSymbols symbols(shop_.open(name), {shop_ / name});
                ++reach_.tried;
                use_fully(symbols, address, reach_);
                RC_ASSERT(symbols.line_at(address).has_value());
            }
        });
        reach_.assert_far_enough();
    }

    test::Workshop shop_;
    Reach reach_;
};
REGISTER_SUITE(DamagedImageTest);

}  // namespace op
