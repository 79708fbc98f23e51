// The panes that show a Page.
#include "libop/base/encoding.h"
#include "libop/base/text.h"
#include "pp/output/terminal.h"
#include "pp/view/pane.h"

namespace op {
namespace {

class PagePane : public ListPane {
public:
    PagePane(const Scene& scene, std::string title) : ListPane(scene), title_(std::move(title)) {}

    void show(const Page& page) override {
        page_ = page;
        if (!has_moved_) {
            select(page_.start, true);
        }
    }

    bool handle(char32_t key) override {
        constexpr std::size_t step = 16;
        if (key != key::left && key != key::right) {
            return ListPane::handle(key);
        }
        shift_ = key == key::right ? shift_ + step : shift_ - std::min(shift_, step);
        return true;
    }

    [[nodiscard]] std::string title() const override { return title_; }
    [[nodiscard]] std::optional<FunctionKey> function() const override {
        return selected_ < size() ? page_.lines[selected_].function : std::nullopt;
    }

private:
    [[nodiscard]] std::size_t size() const override { return page_.lines.size(); }
    [[nodiscard]] std::string heading() const override { return shorten(page_.heading, Screen::columns()); }
    [[nodiscard]] std::string_view why_empty() const override { return "Reading..."; }
    [[nodiscard]] bool matches(std::size_t index) const override {
        return scene().matches(page_.lines[index].text);
    }
    [[nodiscard]] Line line(std::size_t index) const override {
        std::string_view text = page_.lines[index].text;
        for (std::size_t skipped = 0; skipped < shift_ && !text.empty(); ++skipped) {
            text.remove_prefix(first_character(text).size());
        }
        return {std::string(text), page_.lines[index].is_hot ? Style::strong : Style::plain};
    }

    std::string title_;
    Page page_;
    std::size_t shift_ = 0;
};

class QueryPane : public PagePane {
public:
    QueryPane(const Scene& scene, std::string title, PageRequest::Kind kind, FunctionKey function)
        : PagePane(scene, std::move(title)), kind_(kind), function_(std::move(function)) {}

    [[nodiscard]] std::optional<PageRequest> request() const override {
        return PageRequest{kind_, scene().picks, function_};
    }
    [[nodiscard]] std::optional<FunctionKey> function() const override {
        return kind_ == PageRequest::Kind::waits ? PagePane::function() : function_;
    }

private:
    PageRequest::Kind kind_;
    FunctionKey function_;
};

class AccountsPane : public PagePane {
public:
    using PagePane::PagePane;

    void update() override { show(accounts_page(scene().profile().session)); }
};

constexpr std::string_view help_text = R"(f        Functions. o sorts them by self or by total
c, Enter The selected function's callers and callees
s, a     Its source or its assembly, at the hottest line
t        The family tree. Enter picks a task, and H shows threads
g        A flame graph. The arrows move, and Enter zooms
w        The waits, if they were recorded with --wall
!        The warnings, and where every sample went

i        Pick the selected function's image
p        Pick a span of time, such as -1m.. or 03:10..03:15
e        The next event
x        Drop the task and the image that were picked
/, n     Search; the next match

Space    Freeze, or go on
S        Save what is picked as a session
Esc      End the search, or go back
q        Quit)";

}  // namespace

std::unique_ptr<Pane> make_page_pane(const Scene& scene, PageRequest::Kind kind, FunctionKey function) {
    const std::string name = shorten_symbol(printable(function.name), Screen::columns() / 2);
    const std::string title = (kind == PageRequest::Kind::source ? "Source of " : "Assembly of ") + name;
    return std::make_unique<QueryPane>(scene, kind == PageRequest::Kind::waits ? "Waits" : title, kind,
                                       std::move(function));
}

std::unique_ptr<Pane> make_accounts_pane(const Scene& scene) {
    return std::make_unique<AccountsPane>(scene, "Warnings and accounts");
}

std::unique_ptr<Pane> make_help_pane(const Scene& scene) {
    auto pane = std::make_unique<PagePane>(scene, "Keys");
    Page page;
    for (const std::string_view line : split(help_text, '\n')) {
        page.lines.push_back({std::string(line)});
    }
    pane->show(page);
    return pane;
}

}  // namespace op
