// The views that are lines of text, and need a query of their own.
#pragma once

#include "pp/query/open_session.h"
#include "pp/source/source_search.h"
#include "pp/view/picks.h"

namespace op {

/// Its texts are safe for a terminal.
struct Page {
    struct Line {
        std::string text;
        bool is_hot = false;
        std::optional<FunctionKey> function;
    };

    std::string heading;
    std::vector<Line> lines;
    std::size_t start = 0;  ///< The line to show first.

    /// A paragraph, broken to fit the narrowest screen.
    void add_text(std::string_view text);
};

struct PageRequest {
    enum class Kind : std::uint8_t { waits, source, assembly };

    Kind kind = Kind::waits;
    Picks picks;
    FunctionKey function;

    friend bool operator==(const PageRequest&, const PageRequest&) = default;
};

/// `query` has the selection and the naming. These throw if the session cannot answer.
[[nodiscard]] Page waits_page(OpenSession& session, Query query, const Picks& picks);
[[nodiscard]] Page code_page(OpenSession& session, Query query, const PageRequest& request,
                             const SourceSearch& sources);

/// The accounts and the warnings.
[[nodiscard]] Page accounts_page(const Session& session);

/// A share from 0 to 100, six characters wide. Blank for none at all.
[[nodiscard]] std::string share_cell(std::uint64_t part, std::uint64_t whole);

}  // namespace op
