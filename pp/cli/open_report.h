#pragma once

#include "pp/output/output.h"
#include "pp/rows/report_options.h"

namespace op {

/// Where opreport writes: the file of -o, or standard output and perhaps a pager. End it with finish().
[[nodiscard]] inline Output open_report(const ReportOptions& options,
                                        Output::Readers readers = Output::Readers::by_umask) {
    Output output = Output::open(options.output_file, readers);
    if (!options.no_pager) {
        output.hold_for_pager();
    }
    return output;
}

}  // namespace op
