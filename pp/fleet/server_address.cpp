#include "pp/fleet/server_address.h"

#include "libop/base/encoding.h"
#include "libop/base/error.h"
#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "pp/select/specification.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace op::fleet {
namespace {

std::string from_environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

void read_credentials(const std::string& file, Credentials& credentials) {
    constexpr std::size_t max_size = 16384;
    const UniqueFd fd{open(file.c_str(), O_RDONLY | O_CLOEXEC)};  // It may be a pipe.
    const std::optional<std::string> bytes = fd ? read_all(fd.get(), max_size) : std::nullopt;
    if (!bytes) {
        // The name is not repeated, in case the password was typed in its place.
        throw os_error("cannot read the file of credentials", errno,
                       "Name a file of at most 16 KiB that you can read, with one line: USER:PASSWORD");
    }
    const std::string text = decode_text(*bytes).value_or("");
    std::vector<std::string_view> lines = split_lines(text);
    std::erase_if(lines,
                  [](std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); });
    const std::size_t colon = lines.size() == 1 ? lines.front().find(':') : std::string_view::npos;
    if (colon == std::string_view::npos || trim(lines.front().substr(0, colon)).empty()) {
        throw Error(fmt::format("{} does not hold credentials", file), "Give it one line: USER:PASSWORD");
    }
    credentials.user = trim(lines.front().substr(0, colon));
    credentials.password = trim(lines.front().substr(colon + 1));
}

}  // namespace

bool ServerAddress::is_loopback() const {
    const std::string place = origin.substr(origin.find("//") + 2);
    const std::string host = place.substr(0, place.find(':'));
    in_addr address{};
    return host == "localhost" || place.starts_with("[::1]") ||
           (inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127."));
}

bool is_plain_name(std::string_view name, std::string_view others) {
    constexpr std::size_t max_length = 255;
    return !name.empty() && name.size() <= max_length && std::ranges::all_of(name, [&](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               others.find(letter) != std::string_view::npos;
    });
}

ServerAddress parse_server_url(const std::string& url) {
    refuse_credentials("fleet:" + url);
    const std::string_view text = trim(url);
    const std::size_t slashes = text.find("://");
    const std::string scheme = to_lower(text.substr(0, slashes));
    std::vector<std::string_view> parts =
        split(slashes != std::string_view::npos ? text.substr(slashes + 3) : "", '/');
    while (!parts.empty() && parts.back().empty()) {
        parts.pop_back();
    }
    if ((scheme != "http" && scheme != "https") || parts.empty() || parts.size() > 2 ||
        !is_plain_name(parts.front(), "_-.:[]") ||
        !is_plain_name(parts.back(), parts.size() == 2 ? "_" : "_-.:[]")) {
        throw Error(
            fmt::format("'{:.200}' is not the URL of a ClickHouse server", text),
            "Give its HTTP port, as in https://HOST:8443 or http://localhost:8123. /DATABASE may follow, "
            "in letters, digits and _.");
    }
    return {scheme + "://" + to_lower(parts.front()),
            std::string(parts.size() == 2 ? parts.back() : "opkin")};
}

Credentials find_credentials(std::string file, const std::string& ca_file) {
    Credentials credentials{from_environment("OPKIN_FLEET_USER"), from_environment("OPKIN_FLEET_PASSWORD"),
                            ca_file.empty() ? from_environment("OPKIN_FLEET_CA_FILE") : ca_file};
    file = file.empty() ? from_environment("OPKIN_FLEET_CREDENTIALS") : file;
    if (!file.empty()) {
        read_credentials(file, credentials);
    }
    if (credentials.user.empty() && !credentials.password.empty()) {
        credentials.user = "default";
    }
    return credentials;
}

}  // namespace op::fleet
