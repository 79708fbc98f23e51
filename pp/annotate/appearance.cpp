#include "pp/annotate/appearance.h"

#include <cstdlib>
#include <string_view>

namespace op {
namespace {

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

Appearance choose_appearance(const AppearanceOptions& options, bool terminal) {
    constexpr unsigned usual_context = 3;
    Appearance appearance{.terminal = terminal, .context = options.context};
    appearance.colour = options.colour == ColourChoice::automatic
                            ? terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb"
                            : options.colour == ColourChoice::always;
    if (terminal && !options.all && !options.context) {
        appearance.context = usual_context;
    }
    return appearance;
}

}  // namespace op
