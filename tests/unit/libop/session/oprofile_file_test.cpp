#include "libop/oprofile/oprofile_file.h"

#include "libop/images/image_search.h"
#include "tests/unit/property.h"

#include <algorithm>
#include <map>

namespace op {
namespace {

OProfileFile file_of(std::uint32_t entries) {
    OProfileFile file{.period = 1000, .is_kernel = true, .cpu_mhz = 1500.5, .time = 99};
    for (std::uint32_t i = 0; i < entries; ++i) {
        file.counts.push_back({std::uint64_t{i} << 30U, i + 1});
    }
    return file;
}

class OProfileFileTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(OProfileFileTest);
    CPPUNIT_TEST(tables_come_back_exactly_as_they_grow);
    CPPUNIT_TEST(every_cut_is_noticed_and_keeps_only_true_counts);
    CPPUNIT_TEST(no_bytes_give_more_counts_than_they_have_room_for);
    CPPUNIT_TEST(a_wrong_abi_is_refused_or_gives_no_more_counts_than_there_is_room_for);
    CPPUNIT_TEST(a_path_is_taken_apart);
    CPPUNIT_TEST(other_paths_are_refused);
    CPPUNIT_TEST(no_path_leads_above_a_root);
    CPPUNIT_TEST_SUITE_END();

    void tables_come_back_exactly_as_they_grow() {
        for (const std::uint32_t entries : {0U, 1U, 127U, 128U, 5000U}) {
            const OProfileFile file = parse_oprofile_file(encode_oprofile_file(file_of(entries)));
            CPPUNIT_ASSERT_EQUAL(std::string(), file.problem);
            CPPUNIT_ASSERT(file.counts == file_of(entries).counts);
            CPPUNIT_ASSERT(file.is_kernel && !file.callee_is_kernel && file.time == 99);
            CPPUNIT_ASSERT(file.period == 1000 && file.cpu_mhz == 1500.5);
        }
    }

    void every_cut_is_noticed_and_keeps_only_true_counts() {
        const OProfileFile whole = file_of(100);
        const std::string bytes = encode_oprofile_file(whole);
        constexpr std::size_t first_node = 72 + 32 + 16;
        for (std::size_t length = 0; length < bytes.size(); ++length) {
            const OProfileFile file = parse_oprofile_file(std::string_view(bytes).substr(0, length));
            CPPUNIT_ASSERT(!file.problem.empty());
            CPPUNIT_ASSERT_EQUAL(std::min<std::size_t>(100, (std::max(length, first_node) - first_node) / 16),
                                 file.counts.size());
            CPPUNIT_ASSERT(std::equal(file.counts.begin(), file.counts.end(), whole.counts.begin()));
        }
    }

    void no_bytes_give_more_counts_than_they_have_room_for() {
        test::assert_property([](const std::vector<std::pair<std::uint8_t, char>>& changes,
                                 const std::string& abi) {
            std::string bytes = encode_oprofile_file(file_of(5));
            for (const auto& [offset, byte] : changes) {
                bytes[offset] = byte;
            }
            RC_ASSERT(parse_oprofile_file(bytes, parse_oprofile_abi(abi)).counts.size() <= bytes.size() / 16);
        });
    }

    // Random text is never an abi, so this changes one line of a true one.
    void a_wrong_abi_is_refused_or_gives_no_more_counts_than_there_is_room_for() {
        const std::map<std::string, int> true_values{{"sizeof_struct_opd_header", 72},
                                                     {"offsetof_header_is_kernel", 24},
                                                     {"offsetof_header_cpu_speed", 32},
                                                     {"offsetof_header_mtime", 40},
                                                     {"sizeof_time_t", 8},
                                                     {"offsetof_header_cg_to_is_kernel", 48},
                                                     {"offsetof_header_anon_start", 56},
                                                     {"offsetof_header_cg_to_anon_start", 64},
                                                     {"sizeof_odb_descr_t", 32},
                                                     {"sizeof_odb_node_t", 16},
                                                     {"offsetof_node_value", 8}};
        const auto abi_with = [&](const std::string& changed, int wrong) {
            std::string text;
            for (const auto& [name, value] : true_values) {
                text += name + " " + std::to_string(name == changed ? wrong : value) + "\n";
            }
            return parse_oprofile_abi(text);
        };
        const std::string bytes = encode_oprofile_file(file_of(5));
        CPPUNIT_ASSERT(abi_with("", 0));
        CPPUNIT_ASSERT(parse_oprofile_file(bytes, abi_with("", 0)).counts == file_of(5).counts);
        CPPUNIT_ASSERT(!abi_with("offsetof_header_mtime", 72) && !abi_with("sizeof_odb_node_t", 0));
        for (const auto& [name, value] : true_values) {
            for (const int wrong : {0, 1, value - 1, value + 1, value + 8, 4095, 4096}) {
                CPPUNIT_ASSERT_LESSEQUAL(bytes.size() / 16,
                                         parse_oprofile_file(bytes, abi_with(name, wrong)).counts.size());
            }
        }
    }

    void a_path_is_taken_apart() {
        const OProfilePath path =
            parse_oprofile_path(
                "{root}/bin/a "
                "b/{dep}/{anon:[vdso]}/12.0x7000.0x7fff/{cg}/{kern}/ext4/L2.MISS.500.65.12.all.3")
                .value_or(OProfilePath{});
        CPPUNIT_ASSERT_EQUAL(std::string("/bin/a b"), path.application.name);
        CPPUNIT_ASSERT_EQUAL(std::string("[vdso]"), path.image.name);
        CPPUNIT_ASSERT(path.image.pid == 12 && path.image.start == 0x7000 && path.image.last == 0x7fff);
        CPPUNIT_ASSERT(path.callee && path.callee->name == "ext4");
        CPPUNIT_ASSERT_EQUAL(std::string("L2.MISS"), path.event);
        CPPUNIT_ASSERT(path.period == 500 && path.unit_mask == 65 && path.pid == 12 && !path.tid &&
                       path.cpu == 3);
    }

    void other_paths_are_refused() {
        for (const char* path :
             {"", "E.1.0.all.all.all", "{root}/a/E.1.0.all.all.all", "{root}/a/{dep}/{root}/a/E.1.0.all.all",
              "{root}/a/{dep}/{root}/a/E.x.0.all.all.all", "{root}/a/{dep}/{root}/a/E.1.0.4294967296.all.all",
              "{root}/a/{dep}/{anon:x}/1.2/E.1.0.all.all.all",
              "{root}/a/{dep}/{root}/a/{cg}/b/E.1.0.all.all.all"}) {
            CPPUNIT_ASSERT_MESSAGE(path, !parse_oprofile_path(path));
        }
    }

    void no_path_leads_above_a_root() {
        using namespace std::string_view_literals;
        CPPUNIT_ASSERT_EQUAL(std::string("top/etc/x"), path_under("top", "/a/../../.././/etc/x"));
        CPPUNIT_ASSERT_EQUAL(std::string("top/a"), path_under("top", "../a/b/..\0x/y"sv));
    }
};
REGISTER_SUITE(OProfileFileTest);

}  // namespace
}  // namespace op
