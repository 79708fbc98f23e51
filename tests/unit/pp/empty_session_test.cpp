#include "tests/unit/pp/sketch.h"

namespace op::test {
namespace {

void assert_explained(const Sketch& sketch, std::string_view reason) {
    assert_contains(sketch.refusal("-l"), "the session has no samples: ");
    assert_contains(sketch.refusal("some-program"), reason);
    assert_contains(sketch.json("", "code message", "warnings"), "no-samples the session has no samples");
    assert_contains(sketch.json("", "message", "warnings"), reason);
    assert_text("0\n", sketch.json("-l --tree", "samples", ""));
}

class EmptySessionTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(EmptySessionTest);
    CPPUNIT_TEST(sampling_may_never_have_started);
    CPPUNIT_TEST(a_command_may_be_too_short);
    CPPUNIT_TEST(nothing_may_be_written_yet);
    CPPUNIT_TEST(the_cgroup_may_be_idle);
    CPPUNIT_TEST(all_may_have_been_lost);
    CPPUNIT_TEST(the_time_may_be_in_an_unsampled_kernel);
    CPPUNIT_TEST(the_sample_files_may_be_gone);
    CPPUNIT_TEST_SUITE_END();

    void sampling_may_never_have_started() {
        Sketch sketch;
        sketch.window.sampling_time = 0;
        sketch.save();
        assert_explained(sketch, "sampling was never started");
    }

    void a_command_may_be_too_short() {
        Sketch sketch;
        sketch.window.charged = CpuTime{300 * microsecond, 100 * microsecond};
        sketch.save();
        assert_explained(sketch, "ran for only 0.4 ms");
    }

    void nothing_may_be_written_yet() {
        Sketch sketch;
        sketch.window = {};
        auto writer = sketch.save("current", false);
        assert_explained(sketch, "opcontrol --dump");
        writer.reset();
        assert_explained(sketch, "killed");
    }

    void the_cgroup_may_be_idle() {
        Sketch sketch;
        sketch.recording.scope = Scope::cgroup;
        sketch.recording.target = "/jobs";
        sketch.window.charged = CpuTime{};
        sketch.save();
        assert_explained(sketch, "the cgroup /jobs was idle");
    }

    void all_may_have_been_lost() {
        Sketch sketch;
        sketch.window.counters = {{"lost.disk-full", 12}};
        sketch.save();
        assert_explained(sketch, "all 12 were lost (disk-full: 12)");
    }

    void the_time_may_be_in_an_unsampled_kernel() {
        Sketch sketch;
        sketch.recording.events[0].kernel = false;
        sketch.window.charged = CpuTime{0, second};
        sketch.save();
        assert_explained(sketch, "only user space was sampled");
    }

    void the_sample_files_may_be_gone() {
        Sketch sketch;
        sketch.add(sketch.process("/bin/a", 1), sketch.table_image("/bin/a", {}), 0, 1);
        sketch.save();
        sketch.run("rm oprofile_data/samples/current/*.samples");
        assert_explained(sketch, "damaged or missing");
    }
};
REGISTER_SUITE(EmptySessionTest);

}  // namespace
}  // namespace op::test
