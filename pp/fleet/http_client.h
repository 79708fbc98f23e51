// POST requests to one server, through libcurl.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "pp/fleet/server_address.h"

#include <memory>
#include <vector>

namespace op::fleet {

/// A failure that trying again will not cure.
class Refusal : public Error {
public:
    using Error::Error;
};

struct FormFile {
    std::string name;
    std::string content;
};

struct HttpRequest {
    std::vector<std::pair<std::string, std::string>> parameters;
    std::string body;             ///< Sent compressed.
    std::vector<FormFile> files;  ///< In place of the body.
};

struct HttpReply {
    long status = 0;
    std::string body;
};

/// It verifies TLS, follows no redirection, and keeps its connection. Not synchronized.
class HttpClient {
public:
    /// A request fails once the server has been silent for `timeout`.
    HttpClient(const ServerAddress& address, const Credentials& credentials, Nanoseconds timeout);

    /// Throws if no whole reply comes.
    [[nodiscard]] HttpReply post(const HttpRequest& request);

private:
    std::string origin_;
    std::shared_ptr<void> handle_;
};

}  // namespace op::fleet
