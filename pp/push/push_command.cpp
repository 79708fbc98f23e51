#include "pp/push/push_command.h"

#include "libop/cli/command_line.h"
#include "pp/command/session_search.h"
#include "pp/push/pusher.h"
#include "pp/select/specification.h"

#include <random>
#include <thread>

namespace op {
namespace {

using namespace fleet;

constexpr Nanoseconds default_interval = 20 * second;

struct PushArguments {
    PushOptions push;
    LinkOptions link;
    std::string credentials_file;
    std::string ca_file;
    std::optional<Nanoseconds> interval;
    bool once = false;
};

Nanoseconds duration_argument(std::string_view option, const std::string& text, Nanoseconds min,
                              Nanoseconds max) {
    const std::optional<Nanoseconds> length = parse_duration(text);
    if (!length || *length < min || *length > max) {
        throw invalid_value(
            option, text,
            fmt::format("Give a time from {} to {}.", format_duration(min), format_duration(max)));
    }
    return *length;
}

void add_label(std::map<std::string, std::string>& labels, const std::string& text) {
    constexpr std::size_t max_labels = 32;
    constexpr std::size_t max_length = 255;
    const std::size_t sign = std::min(text.find('='), text.size());
    const std::string key(trim(std::string_view(text).substr(0, sign)));
    const std::string value(trim(std::string_view(text).substr(std::min(sign + 1, text.size()))));
    if (!is_plain_name(key, "_-./") || value.empty() || value.size() > max_length) {
        throw invalid_value(
            "--label", text.substr(0, 2 * max_length),
            "Give KEY=VALUE, each of at most 255 bytes. A key has letters, digits and _ - . /");
    }
    if (labels.try_emplace(key, value).first->second != value || labels.size() > max_labels) {
        throw invalid_value("--label", text, "Give each key one value, and at most 32 keys.");
    }
}

Command describe_oppush(PushArguments& typed) {
    const auto set_cluster = [&typed](const std::string& name) {
        if (!is_plain_name(name, "_-.")) {
            throw invalid_value("--cluster", name,
                                "Give a name from remote_servers, of letters, digits and _ - .");
        }
        typed.link.schema.cluster = name;
    };
    const auto set_host = [&typed](const std::string& name) {
        if (trim(name).empty() || name.size() > 255) {
            throw invalid_value("--host", name.substr(0, 255), "Give a name of 1 to 255 bytes.");
        }
        typed.push.host = trim(name);
    };
    return {
        .synopsis = "[OPTION...] URL [URL...]",
        .summary =
            "Sends a session directory's samples to ClickHouse, as they are recorded.\n"
            "Names travel, and binaries, sources and command lines do not. 'opreport fleet:URL' reads them.\n"
            "URL is http[s]://HOST:PORT[/DATABASE]. Give several for the servers of one cluster.",
        .options = {{"session-dir", 0, "DIR", "default: ./oprofile_data if present, else /var/lib/oprofile",
                     set_text(typed.push.session_dir)},
                    {"label", 'l', "KEY=VALUE", "label what is sent, as with service=shop; may be repeated",
                     [&typed](const std::string& text) { add_label(typed.push.labels, text); }},
                    {"host", 0, "NAME", "in place of the recorded host name", set_host},
                    {"once", 0, "", "send what there is, and exit", set_flag(typed.once)},
                    {"interval", 0, "TIME", "how often to send; default: 20s",
                     [&typed](const std::string& text) {
                         typed.interval = duration_argument("--interval", text, second, hour);
                     }},
                    {"timeout", 0, "TIME", "how long a server may be silent; default: 1m",
                     [&typed](const std::string& text) {
                         typed.link.timeout = duration_argument("--timeout", text, second, hour);
                     }},
                    {"cluster", 0, "NAME", "make the tables for this cluster", set_cluster},
                    {"no-cluster", 0, "", "make them on this server alone, though it is in one",
                     [&typed](const std::string&) { typed.link.schema.cluster = ""; }},
                    {"retention", 0, "TIME", "set how long the whole fleet's samples are kept; at first 30d",
                     [&typed](const std::string& text) {
                         typed.link.schema.retention_days =
                             (duration_argument("--retention", text, day, 3650 * day) + day - 1) / day;
                     }},
                    {"credentials", 0, "FILE", "a file with USER:PASSWORD", set_text(typed.credentials_file)},
                    {"ca-file", 0, "FILE", "the certificate of a private authority",
                     set_text(typed.ca_file)}},
        .examples = {"oppush --once http://localhost:8123",
                     "oppush --label service=shop --label version=1.4 https://clickhouse.example.com:8443",
                     "oppush --cluster=profiles https://one.example.com:8443 https://two.example.com:8443"},
        .manual = {
            {"ENVIRONMENT",
             "OPKIN_FLEET_CREDENTIALS and OPKIN_FLEET_CA_FILE stand in for those options. Without a file, "
             "OPKIN_FLEET_USER and OPKIN_FLEET_PASSWORD give the credentials."}}};
}

void tell_of_pruned(const PushOutcome& outcome) {
    if (outcome.unsent != 0) {
        print_warning(fmt::format(
            "{} samples were pruned before they could be sent; the fleet's reports say so", outcome.unsent));
    }
}

/// Doubles from a second to a minute, and varies, so that hosts do not all return at once.
class Backoff {
public:
    void wait() {
        std::uniform_int_distribution<Nanoseconds> length(limit_ / 2, limit_);
        std::this_thread::sleep_for(std::chrono::nanoseconds(length(random_)));
        limit_ = std::min(2 * limit_, minute);
        ++failures_;
    }
    [[nodiscard]] std::size_t failures() const { return failures_; }

private:
    std::minstd_rand random_{std::random_device()()};
    Nanoseconds limit_ = second;
    std::size_t failures_ = 0;
};

/// With `is_first`, a refusal ends the command, since someone is likely to be there to mend it.
PushOutcome push_until_it_works(Pusher& pusher, Nanoseconds interval, bool is_first) {
    for (Backoff backoff;; backoff.wait()) {
        try {
            const PushOutcome outcome = pusher.push(interval);
            if (backoff.failures() != 0) {
                notice(fmt::format("sending again, after {} failed attempts", backoff.failures()));
            }
            return outcome;
        } catch (const Error& error) {
            if (is_first && dynamic_cast<const Refusal*>(&error) != nullptr) {
                throw;
            }
            if (backoff.failures() % 16 == 0) {
                notice(fmt::format("warning: {}\n{}\noppush keeps trying.", error.what(), error.cure()));
            }
        }
    }
}

/// It may be killed at any moment: the fleet knows how far it came.
[[noreturn]] void follow(Pusher& pusher, std::optional<Nanoseconds> typed_interval) {
    Nanoseconds interval = typed_interval.value_or(default_interval);
    for (bool is_first = true;; is_first = false) {
        const Nanoseconds began = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        const PushOutcome outcome = push_until_it_works(pusher, interval, is_first);
        tell_of_pruned(outcome);
        if (is_first) {
            notice(fmt::format("sent {} samples, and following", outcome.samples));
        }
        const Nanoseconds due = monotonic_now() + interval;
        if (!typed_interval && !is_first && outcome.inserts == 1) {  // A large session is costly to open.
            interval = std::clamp(100 * (read_clock(CLOCK_PROCESS_CPUTIME_ID) - began), default_interval,
                                  5 * minute);
        }
        do {
            std::this_thread::sleep_for(std::chrono::seconds(1));
        } while (monotonic_now() < due && !pusher.has_news());
    }
}

}  // namespace

int run_oppush(const Arguments& arguments) {
    std::ranges::for_each(arguments, refuse_credentials);
    unsetenv(
        "DEBUGINFOD_URLS");  // NOLINT(concurrency-mt-unsafe): it talks only to the servers that it is given.
    PushArguments typed;
    const std::optional<Arguments> urls = parse_command_line(describe_oppush(typed), arguments);
    if (!urls) {
        return 0;
    }
    if (urls->empty()) {
        throw Error("no server was named",
                    "Give the URL of ClickHouse's HTTP port: oppush http://localhost:8123");
    }
    for (const std::string& url : *urls) {
        typed.link.servers.push_back(
            parse_server_url(url.starts_with("fleet:") ? url.substr(url.find(':') + 1) : url));
        if (typed.link.servers.back().database != typed.link.servers.front().database) {
            throw Error("the URLs name different databases", "End each with the same /DATABASE.");
        }
    }
    typed.link.credentials = find_credentials(typed.credentials_file, typed.ca_file);
    typed.push.whole_minutes = !typed.once && typed.interval >= minute;
    if (all_sessions_in(typed.push.session_dir).empty()) {
        try {
            std::ignore = find_sessions(typed.push.session_dir, {});
        } catch (const Error& error) {
            const bool only_sets_up = typed.link.schema.cluster || typed.link.schema.retention_days;
            if ((typed.once && !only_sets_up) || error.error_number() != 0) {
                throw;
            }
            notice(fmt::format("there is {} yet", error.what()));
        }
    }
    Pusher pusher(typed.push, typed.link);
    if (!typed.once) {
        follow(pusher, typed.interval);
    }
    const PushOutcome outcome = pusher.push(typed.interval.value_or(default_interval));
    tell_of_pruned(outcome);
    const bool is_relabelled =
        outcome.inserts == 0 && !(typed.push.labels.empty() && typed.push.host.empty());
    notice(fmt::format("sent {} samples{}", outcome.samples,
                       is_relabelled ? "; what was sent before keeps its host and labels" : ""));
    return outcome.has_unread_session ? 1 : 0;
}

}  // namespace op
