// Where a fleet's server is, and how to be let in.
#pragma once

#include <string>

namespace op::fleet {

struct ServerAddress {
    std::string origin;    ///< "https://host:port"
    std::string database;  ///< Safe to put in a statement.

    [[nodiscard]] bool is_encrypted() const { return origin.starts_with("https:"); }
    [[nodiscard]] bool is_loopback() const;
};

/// From "http[s]://HOST[:PORT][/DATABASE]". Throws for anything else.
[[nodiscard]] ServerAddress parse_server_url(const std::string& url);

/// Whether it is only letters, digits and `others`, and so needs no escaping.
[[nodiscard]] bool is_plain_name(std::string_view name, std::string_view others = "_");

struct Credentials {
    std::string user;  ///< Empty for the server's default.
    std::string password;
    std::string ca_file;  ///< Empty for the system's authorities.
};

/// Takes USER:PASSWORD from `file`. What is not given comes from the environment.
[[nodiscard]] Credentials find_credentials(std::string file = {}, const std::string& ca_file = {});

}  // namespace op::fleet
