#include "daemon/output/session_output.h"

#include "libop/writer/session_folder.h"
#include "tests/unit/support.h"

namespace op {
namespace {

class SessionOutputTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(SessionOutputTest);
    CPPUNIT_TEST(it_asks_for_a_new_recording_long_before_ids_wrap);
    CPPUNIT_TEST(weeks_of_windows_leave_only_their_sums_in_memory);
    CPPUNIT_TEST_SUITE_END();

    test::ScratchFolder scratch_;
    SessionOutput output_{std::make_shared<SessionFolder>(Directory::open(scratch_.path())), {}};

    void it_asks_for_a_new_recording_long_before_ids_wrap() {
        output_.write({.tables{.frames{{.id = StackId{0x7fff'ffff}}}}}, {});
        CPPUNIT_ASSERT(!output_.is_running_out_of_ids());
        output_.write({.tables{.frames{{.id = StackId{0x8000'0000}}}}}, {});
        output_.write({}, {});
        CPPUNIT_ASSERT(output_.is_running_out_of_ids());
    }

    void weeks_of_windows_leave_only_their_sums_in_memory() {
        for (Nanoseconds start = 0; start < 3 * second; start += second) {
            output_.write({}, {.start = start, .length = second, .sampling_time = second});
        }
        CPPUNIT_ASSERT_EQUAL(3 * second, output_.totals().recording.sampling_time);
        CPPUNIT_ASSERT(output_.totals().recording.windows.empty());
    }
};
REGISTER_SUITE(SessionOutputTest);

}  // namespace
}  // namespace op
