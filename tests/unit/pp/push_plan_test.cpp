#include "pp/push/push_plan.h"

#include "libop/session/window_sum.h"
#include "tests/unit/property.h"
#include "tests/unit/support.h"

#include <random>

namespace op::fleet {
namespace {

/// A recorder, a pusher and a server. Each second of the recording has one sample, which is its number.
class SimulatedPush {
public:
    explicit SimulatedPush(std::uint32_t seed)
        : random_(seed), wall_(20'000 * day + below(86'400) * second) {}

    void step() {
        switch (below(12)) {
            case 0:
                merge_oldest(below(2) == 0 ? minute : hour);
                break;
            case 1:
                prune();
                break;
            case 2:
                step_clock();
                break;
            case 3:
                deliver_late();
                break;
            case 4:
                record(below(4000));
                break;
            case 5:
                limit_lateness();
                if (const PushPlan plan = next_plan(); !plan.minutes.empty()) {  // The pusher is killed.
                    on_the_way_.push_back(plan);
                }
                break;
            case 6:
            case 7:
            case 8:
                push();
                break;
            case 9:
                limit_lateness(was_set_back_);
                is_disturbed_ = true;
                source_ = 1 + below(2);
                break;
            default:
                record(below(50));
                break;
        }
    }

    void finish() {
        record(1);
        local_.state = SentState::finished;
        for (int pushes = 0; pushes < 2000 && !next_plan().minutes.empty(); ++pushes) {
            push();
        }
        while (!on_the_way_.empty()) {
            deliver_late();
        }
    }

    /// Empty if every sample is in one row, or counted as unsent.
    [[nodiscard]] std::string fault() const {
        std::uint64_t reached = 0;
        for (const MinuteHead& row : live_rows()) {
            if (row.from != (reached + row.unsent) * second || (row.unsent != 0 && !has_pruned_)) {
                return "a gap or an overlap after " + std::to_string(reached);
            }
            reached = row.to / second;
        }
        return reached == recorded_ && live_rows().back().state == "finished" ? ""
                                                                              : "it does not reach the end";
    }

    bool prunes = false;

private:
    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

    void record(std::uint64_t seconds) {
        for (; seconds != 0; --seconds, ++recorded_, wall_ += second) {
            local_.windows.push_back({{.start = recorded_ * second,
                                       .length = second,
                                       .start_wall_time = wall_,
                                       .stored_samples = 1},
                                      recorded_});
        }
    }

    void merge_oldest(Nanoseconds length) {
        limit_lateness();
        const std::size_t old = below(local_.windows.size() + 1);
        std::vector<LocalWindow> merged;
        for (std::size_t i = 0; i < local_.windows.size(); ++i) {
            const LocalWindow& next = local_.windows[i];
            if (i != 0 && i < old &&
                merged.back().start_wall_time + merged.back().length == next.start_wall_time &&
                merged.back().start_wall_time / length == next.start_wall_time / length) {
                extend(merged.back(), next);
            } else {
                merged.push_back(next);
            }
        }
        local_.windows = merged;
    }

    void step_clock() {
        const Nanoseconds stepped = below(8) == 0 ? wall_ + below(7200) * second - hour : wall_;
        limit_lateness();
        was_set_back_ |= stepped < std::exchange(wall_, stepped);
        is_disturbed_ |= was_set_back_;
    }

    void prune() {
        if (prunes && !local_.windows.empty()) {
            has_pruned_ = is_disturbed_ = true;
            on_the_way_.clear();  // A request does not outlast a session's whole reach.
            local_.windows.erase(
                local_.windows.begin(),
                local_.windows.begin() + static_cast<std::ptrdiff_t>(below(local_.windows.size())));
        }
    }

    [[nodiscard]] std::vector<MinuteHead> live_rows() const {
        std::vector<MinuteHead> rows;
        for (const auto& [key, row] : server_) {
            if (row.source != 0) {
                rows.push_back(row);
            }
        }
        return rows;
    }

    PushPlan next_plan() {
        const std::vector<MinuteHead> sent = live_rows();
        return plan_push(local_, std::span(sent).last(std::min(sent.size(), max_remembered_minutes)),
                         {.read_at = ++plans_ * second,
                          .source = source_,
                          .whole_minutes = below(4) == 0,
                          .max_samples = 1 + below(5000),
                          .earlier_position = 0});
    }

    void store(const PushPlan& plan) {
        std::vector<MinuteHead> rows(plan.minutes.begin(), plan.minutes.end());
        for (const DateTime emptied : plan.emptied) {
            rows.push_back({emptied, plan.minutes.front().version});
        }
        for (const MinuteHead& row : rows) {
            MinuteHead& stored = server_[row.minute];
            stored = row.version >= stored.version ? row : stored;
        }
    }

    void push() { store(next_plan()); }

    /// After pruning, new labels or a clock set back, a request may be late, but not past another upset too.
    void limit_lateness(bool applies = true) {
        while (applies && is_disturbed_ && !on_the_way_.empty()) {
            deliver_late();
        }
    }

    void deliver_late() {
        if (!on_the_way_.empty()) {
            store(on_the_way_.back());
            on_the_way_.pop_back();
        }
    }

    std::mt19937 random_;
    Nanoseconds wall_;
    Id source_ = 1;
    std::uint64_t plans_ = 0;
    std::uint64_t recorded_ = 0;
    bool has_pruned_ = false;
    bool was_set_back_ = false;
    bool is_disturbed_ = false;
    LocalRecording local_;
    std::map<DateTime, MinuteHead> server_;
    std::vector<PushPlan> on_the_way_;
};

class PushPlanTest : public CppUnit::TestFixture {
    CPPUNIT_TEST_SUITE(PushPlanTest);
    CPPUNIT_TEST(every_sample_is_sent_once_or_counted);
    CPPUNIT_TEST_SUITE_END();

    void every_sample_is_sent_once_or_counted() {
        test::assert_property([] {
            SimulatedPush simulated(*rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
            simulated.prunes = *rc::gen::arbitrary<bool>();
            for (int steps = *rc::gen::inRange(0, 60); steps > 0; --steps) {
                simulated.step();
            }
            simulated.finish();
            RC_ASSERT(simulated.fault() == "");
        });
    }
};

REGISTER_SUITE(PushPlanTest);

}  // namespace
}  // namespace op::fleet
