#include "pp/annotate/annotate_command.h"

#include "libop/base/progress.h"
#include "pp/annotate/banner.h"
#include "pp/annotate/listings.h"
#include "pp/command/run_query.h"

#include <cstdlib>

namespace op {
namespace {

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

Appearance choose_appearance(const AnnotateOptions& options, std::optional<std::size_t> screen_width) {
    constexpr unsigned usual_context = 3;
    const bool terminal = screen_width.has_value();
    Appearance appearance{.screen_width = screen_width, .context = options.context};
    appearance.colour = options.colour == ColourChoice::automatic
                            ? terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb"
                            : options.colour == ColourChoice::always;
    if (terminal && !options.all && !options.context) {
        appearance.context = usual_context;
    }
    return appearance;
}

}  // namespace

int run_opannotate(const Arguments& arguments) {
    const std::optional<AnnotateOptions> options = parse_annotate_options(arguments);
    if (!options) {
        return 0;
    }
    const Progress progress("annotating");
    const Profile profile = run_query(options->query);
    print_warnings(profile);

    Output output;
    if (!options->no_pager) {
        output.hold_for_pager();
    }
    const Layout layout(
        profile,
        choose_appearance(*options, options->output_dir.empty() ? output.screen_width() : std::nullopt));
    const std::string heading = banner(layout, *options, arguments);
    if (options->assembly) {
        annotate_assembly(layout, *options, heading, output);
    } else {
        annotate_source(layout, *options, heading, output);
    }
    output.finish();
    return 0;
}

}  // namespace op
