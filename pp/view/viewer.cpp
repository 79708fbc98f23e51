#include "pp/view/viewer.h"

#include "libop/base/encoding.h"
#include "libop/base/text.h"
#include "pp/view/border.h"
#include "pp/view/saving.h"

#include <fmt/format.h>
#include <poll.h>

namespace op {
namespace {

class Viewer {
public:
    Viewer(ViewSource source, LiveRecording* recording)
        : source_(std::move(source)), recording_(recording), span_(source_.span), loader_(source_) {}

    bool run() {
        ask(false);
        while (!has_quit_ && !Screen::is_asked_to_end()) {
            draw();
            std::array<pollfd, 2> events{{{STDIN_FILENO, POLLIN, 0}, {loader_.fd(), POLLIN, 0}}};
            poll(events.data(), events.size(), timeout_ms());
            if (const std::optional<Loader::Answer> answer = loader_.take()) {
                accept(*answer);
            }
            while (const std::optional<char32_t> key = has_quit_ ? std::nullopt : Screen::take_key()) {
                prompt_ ? edit_prompt(*key) : handle(*key);
            }
            refresh_if_due();
        }
        return scene_.snapshot != nullptr || problem_.empty();
    }

    /// Why there has been no snapshot.
    [[nodiscard]] const std::string& problem() const { return problem_; }

private:
    struct Prompt {
        std::string label;
        std::u32string text;
        std::function<void(const std::string&)> accept;
    };

    [[nodiscard]] Pane* pane() const { return panes_.empty() ? nullptr : panes_.back().get(); }
    [[nodiscard]] bool is_following() const { return source_.is_live && !is_frozen_ && !has_last_snapshot_; }

    [[nodiscard]] int timeout_ms() const {
        const Nanoseconds now = monotonic_now();
        const Nanoseconds left =
            is_following() && !loader_.is_busy() ? next_refresh_ - std::min(next_refresh_, now) : second;
        return static_cast<int>(left / millisecond) + 1;
    }

    void ask(bool refreshes) {
        asked_at_ = monotonic_now();
        is_refreshing_ |= refreshes;
        loader_.ask({refreshes, span_, pane() != nullptr ? pane()->request() : std::nullopt});
    }

    void refresh_if_due() {
        if (is_following() && monotonic_now() >= next_refresh_ && !loader_.is_busy()) {
            has_recording_ended_ = recording_ != nullptr && recording_->exit_status();
            ask(true);
        }
    }

    void accept(const Loader::Answer& answer) {
        // A slow session is read less often, so that the view takes at most a quarter of a CPU.
        const Nanoseconds now = monotonic_now();
        const bool is_starting = recording_ != nullptr && !has_recording_ended_ && quick_tries_left_ > 0 &&
                                 (!answer.snapshot || answer.snapshot->profile.stacks.empty());
        quick_tries_left_ = is_starting ? quick_tries_left_ - 1 : 0;
        next_refresh_ =
            is_starting ? now + 50 * millisecond : asked_at_ + std::max(second, 4 * (now - asked_at_));
        has_last_snapshot_ |= has_recording_ended_ && answer.request.refreshes;
        is_refreshing_ &= !answer.request.refreshes && loader_.is_busy();
        if (!answer.snapshot) {
            note_problem(answer, is_starting);
        } else if (!is_starting) {
            problem_.clear();
            shown_span_ = answer.request.span;
            if (std::exchange(scene_.snapshot, answer.snapshot) != answer.snapshot) {
                update();
            }
            if (answer.page && answer.request.page == pane()->request()) {
                pane()->show(*answer.page);
            }
        }
    }

    void note_problem(const Loader::Answer& answer, bool is_starting) {
        if (scene_.snapshot && answer.request.span != shown_span_) {
            span_ = shown_span_;
            say(answer.problem, true);
        } else if (!is_starting) {
            const bool has_span = is_following() && recording_ == nullptr && !answer.request.span.empty();
            problem_ =
                answer.problem + (has_span ? " Is it still recording? Press p to pick another span." : "");
            has_quit_ = !scene_.snapshot && !is_following();
        }
    }

    /// Live, one that has no samples now may have them soon.
    [[nodiscard]] Arguments event_names() const {
        const Profile& profile = scene_.profile();
        Arguments names;
        for (std::size_t event = 0; event < profile.session.events.size(); ++event) {
            const std::string& name = profile.session.events[event].name;
            const bool has_samples = std::ranges::count(profile.columns, event, &Column::event) != 0;
            if ((source_.is_live || has_samples) && std::ranges::count(names, name) == 0) {
                names.push_back(name);
            }
        }
        return names;
    }

    /// After a change of the snapshot or the picks.
    void update() {
        const Profile& profile = scene_.profile();
        if (const Arguments names = event_names(); scene_.picks.event.empty() && !names.empty()) {
            scene_.picks.event = names.front();
        }
        scene_.costs = scene_.snapshot->tree.costs(profile, scene_.picks.choice_in(profile));
        if (panes_.empty()) {
            panes_.push_back(make_function_pane(scene_));
        }
        pane()->update();
    }

    void say(std::string message, bool is_alarm = false) {
        message_ = std::move(message);
        is_alarm_ = is_alarm;
    }

    [[nodiscard]] std::string mode() const {
        if (!source_.is_live || (is_frozen_ && !is_refreshing_)) {
            return is_frozen_ ? "frozen" : "";
        }
        if (!problem_.empty()) {
            return "stale";
        }
        const int status = has_last_snapshot_ ? recording_->exit_status().value_or(0) : 0;
        if (status != 0) {
            return fmt::format("ended with {}", status);
        }
        return has_last_snapshot_ ? "ended" : "live";
    }

    void draw() {
        const std::string shown_mode = mode();
        BorderState state{shown_mode, shown_span_, message_.empty() ? problem_ : message_,
                          message_.empty() || is_alarm_};
        state.is_alarm &= !state.message.empty();
        if (prompt_) {
            state = {shown_mode, shown_span_, prompt_->label + encode_utf8(prompt_->text) + "_"};
        }
        Screen::begin_frame();
        const Rows rows = draw_border(screen_, scene_, pane(), state);
        if (pane() != nullptr) {
            pane()->draw(screen_, rows);
        } else if (problem_.empty()) {
            screen_.put(rows.first, 0,
                        recording_ != nullptr ? "Waiting for the first samples..." : "Reading...");
        }
        Screen::end_frame();
    }

    void edit_prompt(char32_t key) {
        if (!prompt_ || key == key::escape || key == key::enter) {
            const std::optional<Prompt> done = std::exchange(prompt_, std::nullopt);
            if (done && key == key::enter) {
                done->accept(std::string(trim(encode_utf8(done->text))));
            }
        } else if (key == key::backspace) {
            prompt_->text.resize(std::max<std::size_t>(prompt_->text.size(), 1) - 1);
        } else if (key >= U' ' && key < key::up) {
            prompt_->text += key;
        }
    }

    void open(std::unique_ptr<Pane> opened) {
        constexpr std::size_t max_history = 32;
        if (panes_.size() == max_history) {
            panes_.erase(panes_.begin() + 1);
        }
        panes_.push_back(std::move(opened));
        come_to_front();
    }

    void come_to_front() {
        pane()->update();
        if (pane()->request()) {
            ask(false);
        }
    }

    void change_picks(Picks picks) {
        scene_.picks = std::move(picks);
        update();
        if (pane()->request()) {
            ask(false);
        }
    }

    void search(const std::string& text) {
        scene_.search = to_lower(text);
        pane()->update();
        if (!text.empty() && !pane()->find_next()) {
            say(fmt::format("Nothing here matches '{}'.", text), true);
        }
    }

    void save(const std::string& directory) {
        if (directory.empty()) {
            return;
        }
        say("Saving...");
        draw();
        try {
            say(save_scene(source_, scene_, directory));
        } catch (const Error& error) {
            say(error.what(), true);
        }
    }

    void show_event(const std::string& name) {
        Picks picks = scene_.picks;
        picks.event = name;
        change_picks(picks);
    }

    void show_next_event() {
        const Arguments names = event_names();
        if (names.size() < 2) {
            say("There is only one event.");
            return;
        }
        const auto shown =
            static_cast<std::size_t>(std::ranges::find(names, scene_.picks.event) - names.begin());
        show_event(names[(shown + 1) % names.size()]);
    }

    void go_back() {
        if (!scene_.search.empty()) {
            search("");
        } else if (panes_.size() > 1) {
            panes_.pop_back();
            come_to_front();
        }
    }

    /// The keys that are about the selected function.
    void handle_for_function(char32_t key) {
        const std::optional<FunctionKey> function = pane()->function();
        const std::optional<PageRequest> page = pane()->request();
        if (function && key != U'i' && page && page->kind == PageRequest::Kind::waits) {
            show_event("blocked");
        }
        if (!function) {
            say("Select a function first.");
        } else if (key == U'i') {
            Picks picks = scene_.picks;
            picks.image = picks.image.empty() ? function->image : "";
            change_picks(picks);
        } else if (key == U's' || key == U'a') {
            open(make_page_pane(scene_, key == U's' ? PageRequest::Kind::source : PageRequest::Kind::assembly,
                                *function));
        } else {
            open(make_callers_pane(scene_, *function));
        }
    }

    void show_functions() {
        panes_.resize(1);
        come_to_front();
    }

    void handle(char32_t key) {
        has_quit_ = key == U'q';
        if (key == key::other || pane() == nullptr) {
            open_prompt(key == U'p' ? key : U' ');
            return;
        }
        say("");
        Picks picks = scene_.picks;
        if (key == key::enter && pane()->pick_task(picks)) {
            panes_.resize(1);
            pane()->handle(key::home);
            change_picks(picks);
            return;
        }
        if ((key != key::escape || scene_.search.empty()) && pane()->handle(key)) {
            return;
        }
        switch (key) {
            case key::enter:
            case U'c':
            case U's':
            case U'a':
            case U'i':
                handle_for_function(key);
                break;
            case key::escape:
            case key::backspace:
                go_back();
                break;
            case U'f':
                show_functions();
                break;
            case U't':
                open(make_task_pane(scene_));
                break;
            case U'g':
                open(make_flame_pane(scene_));
                break;
            case U'w':
                open(make_page_pane(scene_, PageRequest::Kind::waits));
                break;
            case U'!':
                open(make_accounts_pane(scene_));
                break;
            case U'?':
                open(make_help_pane(scene_));
                break;
            case U'e':
                show_next_event();
                break;
            case U'x':
                change_picks({.event = picks.event});
                break;
            case U'n':
                search(scene_.search);
                break;
            case U' ':
                is_frozen_ = is_following();
                break;
            default:
                open_prompt(key);
                break;
        }
    }

    void open_prompt(char32_t key) {
        if (key == U'/') {
            prompt_ = {"Search: ", {}, [this](const std::string& text) { search(text); }};
        } else if (key == U'S') {
            prompt_ = {"Save to the new directory: ", {}, [this](const std::string& text) { save(text); }};
        } else if (key == U'p') {
            prompt_ = {"Span, such as -1m.. or 03:10..03:15, or none for all: ",
                       {},
                       [this](const std::string& text) {
                           span_ = text.starts_with("time:") ? text.substr(5) : text;
                           ask(false);
                       }};
        }
    }

    ViewSource source_;
    LiveRecording* recording_;
    std::string span_;
    std::string shown_span_;
    Screen screen_;
    Loader loader_;
    Scene scene_;
    std::vector<std::unique_ptr<Pane>> panes_;  ///< The last is shown, and Esc goes back through them.
    std::optional<Prompt> prompt_;
    std::string message_;  ///< Until the next key.
    std::string problem_;  ///< Until the session can be read again.
    Nanoseconds asked_at_ = 0;
    Nanoseconds next_refresh_ = 0;
    int quick_tries_left_ = 40;
    bool is_alarm_ = false;
    bool is_refreshing_ = false;  ///< Freezing waits for that, as later pages are read from its state.
    bool is_frozen_ = false;
    bool has_recording_ended_ = false;  ///< Before the last refresh was asked for.
    bool has_last_snapshot_ = false;
    bool has_quit_ = false;
};

}  // namespace

bool run_viewer(ViewSource source, LiveRecording* recording) {
    std::string problem;
    if (Viewer viewer(std::move(source), recording); !viewer.run()) {
        problem = viewer.problem();
    }
    if (!problem.empty() && recording == nullptr) {
        const std::size_t end = problem.find(". ");
        throw Error(problem.substr(0, end), problem.substr(end + 2));
    }
    return problem.empty();
}

}  // namespace op
