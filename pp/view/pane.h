// One view of the profile. It fills the screen between the titles and the keys.
#pragma once

#include "pp/view/loader.h"
#include "pp/view/screen.h"

namespace op {

/// What every pane draws from.
struct Scene {
    std::shared_ptr<const Snapshot> snapshot;
    Picks picks;
    Costs costs;
    std::string search;  ///< In lower case.

    [[nodiscard]] const Profile& profile() const { return snapshot->profile; }
    [[nodiscard]] bool matches(std::string_view text) const;
    /// None if it has no samples now.
    [[nodiscard]] PlaceId find(const FunctionKey& function) const;
};

struct Rows {
    std::size_t first = 0;
    std::size_t count = 0;
};

class Pane {
public:
    explicit Pane(const Scene& scene) : scene_(&scene) {}
    Pane(const Pane&) = delete;
    Pane& operator=(const Pane&) = delete;
    virtual ~Pane() = default;

    /// The scene has changed, or the pane has come to the front.
    virtual void update() {}
    virtual void draw(const Screen& screen, Rows rows) = 0;
    /// False if the key is not its own.
    virtual bool handle(char32_t key) = 0;
    /// Moves to the next match of the search. False if there is none.
    virtual bool find_next() = 0;

    // These are safe for a terminal.
    [[nodiscard]] virtual std::string title() const = 0;
    /// All of what is selected, which its row may have no room for.
    [[nodiscard]] virtual std::string detail() const { return {}; }
    [[nodiscard]] virtual std::string_view own_keys() const { return {}; }

    [[nodiscard]] virtual std::optional<FunctionKey> function() const { return std::nullopt; }
    /// Sets the task in `picks`, if one is selected.
    virtual bool pick_task(Picks& /*picks*/) const { return false; }

    /// For one that needs a query of its own, and its answer.
    [[nodiscard]] virtual std::optional<PageRequest> request() const { return std::nullopt; }
    virtual void show(const Page& /*page*/) {}

protected:
    [[nodiscard]] const Scene& scene() const { return *scene_; }

private:
    const Scene* scene_;
};

/// Rows that scroll under a heading, with one selected.
class ListPane : public Pane {
public:
    using Pane::Pane;

    void draw(const Screen& screen, Rows rows) override;
    bool handle(char32_t key) override;
    bool find_next() override;

protected:
    struct Line {
        std::string text;
        Style style = Style::plain;
    };

    /// It is brought to the middle of the screen, if `centres`.
    void select(std::size_t index, bool centres = false);

    std::size_t selected_ = 0;
    bool has_moved_ = false;  ///< Until then, it stays on the top row as the rows change places.

private:
    [[nodiscard]] virtual std::size_t size() const = 0;
    [[nodiscard]] virtual std::string heading() const = 0;
    [[nodiscard]] virtual Line line(std::size_t index) const = 0;
    [[nodiscard]] virtual bool matches(std::size_t index) const { return scene().matches(line(index).text); }
    [[nodiscard]] virtual std::string_view why_empty() const { return "No samples."; }

    std::size_t top_ = 0;
    std::size_t height_ = 1;
    bool wants_centre_ = false;
};

[[nodiscard]] std::unique_ptr<Pane> make_function_pane(const Scene& scene);
[[nodiscard]] std::unique_ptr<Pane> make_callers_pane(const Scene& scene, FunctionKey function);
[[nodiscard]] std::unique_ptr<Pane> make_task_pane(const Scene& scene);
[[nodiscard]] std::unique_ptr<Pane> make_flame_pane(const Scene& scene);
[[nodiscard]] std::unique_ptr<Pane> make_page_pane(const Scene& scene, PageRequest::Kind kind,
                                                   FunctionKey function = {});
[[nodiscard]] std::unique_ptr<Pane> make_accounts_pane(const Scene& scene);
[[nodiscard]] std::unique_ptr<Pane> make_help_pane(const Scene& scene);

}  // namespace op
