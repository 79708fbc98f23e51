// opimport's options.
#pragma once

#include "pp/command/query_options.h"

namespace op {

struct ImportOptions {
    QueryOptions query;
    std::string output;
    std::string name;
    std::string abi_file;
    bool force = false;
    bool verbose = false;
    bool by_cpu = false;

    /// --name, or else `fallback`. Throws if a session cannot be called that.
    [[nodiscard]] std::string session_name(const std::string& fallback) const;
    [[nodiscard]] bool has_search_options() const {
        const ImageSearch& search = query.image_search;
        return search.trust_binaries || !search.roots.empty() || !search.folders.empty();
    }
    /// Whether any was given that is for a whole session of OProfile's.
    [[nodiscard]] bool has_session_options() const {
        return has_search_options() || !query.specification.sessions.empty();
    }
};

/// The command line that fills in `options`.
[[nodiscard]] Command describe_import(ImportOptions& options);

}  // namespace op
