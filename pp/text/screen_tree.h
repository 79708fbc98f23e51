// Lays out a call tree for a terminal, where every callee is indented under its caller.
//
// A deep stack would run off the screen, so the indentation starts again every few levels, after a mark such
// as
// "+12" for the levels that it leaves out.
#pragma once

#include <string>
#include <vector>

namespace op {

/// What a line of a call tree says of its function.
struct TreeLabel {
    std::string name;
    std::string tags;     ///< Such as " x 3". Never cut.
    std::string place;    ///< Such as "  in libc.so.6".
    std::string details;  ///< An address or a line that was asked for. Never cut, so the line may wrap.

    [[nodiscard]] std::string whole() const { return name + tags + place + details; }
    /// The place gives way to the name.
    [[nodiscard]] std::string fitted(std::size_t room) const;
};

class ScreenBranches {
public:
    /// `room` is for the branches and the labels together.
    explicit ScreenBranches(std::size_t room);

    /// Call it for each line, from the top down.
    [[nodiscard]] std::string before(std::size_t depth, bool is_last);

private:
    std::size_t max_levels_;
    std::vector<bool> has_more_siblings_;
};

}  // namespace op
