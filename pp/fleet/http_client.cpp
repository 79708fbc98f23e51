#include "pp/fleet/http_client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <zlib.h>

#include <array>

namespace op::fleet {
namespace {

/// Linking to libcurl would load some thirty libraries for every local report too.
template <class Function>
Function* curl_function(const char* name) {
    static void* const library = dlopen("libcurl.so.4", RTLD_NOW);
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) {
        throw Refusal("a fleet needs libcurl, which cannot be loaded", "On Debian, install libcurl4.");
    }
    return reinterpret_cast<Function*>(function);
}

// NOLINTNEXTLINE(*-macro-usage): only a macro can give both a function's type and its name.
#define LIBCURL(name) (*curl_function<decltype(curl_##name)>("curl_" #name))

constexpr std::size_t max_reply_size = std::size_t{1} << 30U;

template <class Value>
void set_option(CURL* handle, CURLoption option, Value value) {
    if (const CURLcode code = LIBCURL(easy_setopt)(handle, option, value); code != CURLE_OK) {
        throw Refusal(
            fmt::format("libcurl lacks something that a fleet needs: {}", LIBCURL(easy_strerror)(code)),
            "Install a libcurl with HTTP and TLS.");
    }
}

std::size_t append_to_reply(char* bytes, std::size_t /*one*/, std::size_t size, void* reply) noexcept {
    auto& body = *static_cast<std::string*>(reply);
    try {
        return body.size() + size <= max_reply_size ? (body.append(bytes, size), size) : 0;
    } catch (const std::bad_alloc&) {
        return 0;
    }
}

std::string url_encoded(CURL* handle, const std::string& text) {
    const std::unique_ptr<char, decltype(&curl_free)> encoded(
        LIBCURL(easy_escape)(handle, text.data(), static_cast<int>(text.size())), LIBCURL(free));
    return encoded ? encoded.get() : throw std::bad_alloc();
}

std::string deflated(const std::string& bytes) {
    uLongf size = compressBound(bytes.size());
    std::string packed(size, 0);
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                 bytes.size()) != Z_OK) {
        throw std::bad_alloc();
    }
    packed.resize(size);
    return packed;
}

[[noreturn]] void fail_request(CURLcode code, const std::string& origin, std::string_view detail) {
    const std::string cause =
        fmt::format("no answer from {}: {}", origin, detail.empty() ? LIBCURL(easy_strerror)(code) : detail);
    switch (code) {
        case CURLE_PEER_FAILED_VERIFICATION:
        case CURLE_SSL_CACERT_BADFILE:
            throw Refusal(
                fmt::format("cannot trust {}: {}", origin, detail),
                "Use the name that is in its certificate. For a private authority, name the authority's "
                "certificate in OPKIN_FLEET_CA_FILE.");
        case CURLE_URL_MALFORMAT:
            throw Refusal(cause, "Check the URL's host and port.");
        case CURLE_WRITE_ERROR:
            throw Error(fmt::format("the reply from {} is larger than 1 GiB, or than memory", origin),
                        "Choose less, with time:, host:, label: or cgroup:.");
        default:
            throw Error(cause, "Check that ClickHouse is running, and that this is its HTTP or HTTPS port.");
    }
}

}  // namespace

HttpClient::HttpClient(const ServerAddress& address, const Credentials& credentials, Nanoseconds timeout)
    : origin_(address.origin), handle_(LIBCURL(easy_init)(), LIBCURL(easy_cleanup)) {
    if (!credentials.password.empty() && !address.is_encrypted() && !address.is_loopback()) {
        throw Refusal(fmt::format("the password would go to {} unencrypted", origin_),
                      "Use https://, or a tunnel that starts on localhost.");
    }
    CURL* handle = handle_.get();
    const long seconds = std::max(1L, static_cast<long>(timeout / second));
    set_option(handle, CURLOPT_NOSIGNAL, 1L);
    set_option(handle, CURLOPT_CONNECTTIMEOUT, std::min(seconds, 15L));
    set_option(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    set_option(handle, CURLOPT_LOW_SPEED_TIME, seconds);
    set_option(handle, CURLOPT_USERAGENT, "opkin/" OPKIN_VERSION);
    set_option(handle, CURLOPT_WRITEFUNCTION, append_to_reply);
    if (address.is_loopback()) {
        set_option(handle, CURLOPT_NOPROXY, "*");
    }
    if (!credentials.user.empty()) {
        set_option(handle, CURLOPT_USERNAME, credentials.user.c_str());
        set_option(handle, CURLOPT_PASSWORD, credentials.password.c_str());
    }
    if (!credentials.ca_file.empty()) {
        set_option(handle, CURLOPT_CAINFO, credentials.ca_file.c_str());
    }
}

HttpReply HttpClient::post(const HttpRequest& request) {
    CURL* handle = handle_.get();
    std::string url = origin_ + "/";
    for (const auto& [name, value] : request.parameters) {
        url += fmt::format("{}{}={}", url.ends_with('/') ? '?' : '&', name, url_encoded(handle, value));
    }
    const std::string body = request.body.empty() ? "" : deflated(request.body);
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
        LIBCURL(slist_append)(nullptr, "Expect:"), LIBCURL(slist_free_all));
    if (!body.empty()) {
        LIBCURL(slist_append)(headers.get(), "Content-Encoding: deflate");
    }
    const std::unique_ptr<curl_mime, decltype(&curl_mime_free)> form(LIBCURL(mime_init)(handle),
                                                                     LIBCURL(mime_free));
    for (const FormFile& file : request.files) {
        curl_mimepart* part = LIBCURL(mime_addpart)(form.get());
        LIBCURL(mime_name)(part, file.name.c_str());
        LIBCURL(mime_filename)(part, file.name.c_str());
        LIBCURL(mime_data)(part, file.content.data(), file.content.size());
    }
    set_option(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set_option(handle, CURLOPT_POSTFIELDS, body.data());
    if (!request.files.empty()) {
        set_option(handle, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{-1});
        set_option(handle, CURLOPT_MIMEPOST, form.get());
    }

    HttpReply reply;
    std::array<char, CURL_ERROR_SIZE> detail{};
    set_option(handle, CURLOPT_URL, url.c_str());
    set_option(handle, CURLOPT_HTTPHEADER, headers.get());
    set_option(handle, CURLOPT_WRITEDATA, &reply.body);
    set_option(handle, CURLOPT_ERRORBUFFER, detail.data());
    const CURLcode code = LIBCURL(easy_perform)(handle);
    set_option(handle, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
    set_option(handle, CURLOPT_MIMEPOST, static_cast<curl_mime*>(nullptr));
    if (code != CURLE_OK) {
        fail_request(code, origin_, detail.data());
    }
    LIBCURL(easy_getinfo)(handle, CURLINFO_RESPONSE_CODE, &reply.status);
    return reply;
}

#undef LIBCURL

}  // namespace op::fleet
