#pragma once

#include <boost/filesystem/operations.hpp>

#include <string>

namespace op {

/// Absolute and without links, as the kernel reports a mapped file. The file need not exist.
[[nodiscard]] inline std::string real_path(std::string path) {
    // Some versions of Boost keep a trailing slash, which changes the file name and the parent.
    while (path.size() > 1 && path.ends_with('/')) {
        path.pop_back();
    }
    boost::system::error_code error;
    const boost::filesystem::path here = boost::filesystem::current_path(error);
    const boost::filesystem::path real =
        boost::filesystem::weakly_canonical(boost::filesystem::absolute(path, here), error);
    return error ? path : real.string();
}

}  // namespace op
