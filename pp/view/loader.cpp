#include "pp/view/loader.h"

#include "libop/base/text.h"
#include "libop/session/wall_span.h"
#include "pp/command/session_search.h"
#include "pp/output/plain_text.h"

#include <fmt/format.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace op {
namespace {

std::string describe(const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    return fmt::format("{}. {}", exception.what(), error != nullptr ? error->cure() : "");
}

}  // namespace

Snapshot::Snapshot(Profile whole)
    : profile(std::move(whole)),
      tree(profile),
      processes(build_family(profile, false)),
      threads(build_family(profile, true)) {}

std::string Snapshot::span() const {
    std::vector<WallSpan> spans;
    for (const StoredRecording& recording : profile.session.recordings) {
        for (const WindowSpan& window : recording.windows) {
            spans.push_back({window.start_wall_time, window.start_wall_time + window.length});
        }
    }
    Arguments items;
    for (const WallSpan& span : joined(spans, 10 * millisecond)) {
        // A span takes in every window that it touches.
        const Nanoseconds margin = std::min(5 * millisecond, (span.to - span.from) / 4);
        items.push_back(wall_time_text(span.from + margin) + ".." + wall_time_text(span.to - margin));
    }
    return join(items, ",");
}

class Loader::Worker {
public:
    explicit Worker(ViewSource source) : source_(std::move(source)) {}

    void run() {
        std::unique_lock lock(mutex);
        while (true) {
            changed.wait(lock, [this] { return request || is_ending; });
            if (is_ending) {
                return;
            }
            const Request next = std::exchange(request, std::nullopt).value_or(Request{});
            is_working = true;
            lock.unlock();
            Answer made = answer_to(next);
            lock.lock();
            is_working = false;
            answer = std::move(made);
            eventfd_write(ready.get(), 1);
        }
    }

    UniqueFd ready{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::mutex mutex;  ///< For those below.
    std::condition_variable changed;
    std::optional<Request> request;
    std::optional<Answer> answer;
    bool is_working = false;
    bool is_ending = false;

private:
    [[nodiscard]] Query query_for(const std::string& span) const {
        Query query = source_.query;
        query.specification.times = span.empty() ? Arguments{} : parse_specification({"time:" + span}).times;
        query.depth = Depth::functions;
        query.separated = Separated::merged;
        query.allows_empty = true;
        return query;
    }

    OpenSession& open_session(bool refreshes) {
        constexpr std::size_t max_open_images = 256;
        if (!session_) {
            return session_.emplace(
                source_.directories,
                OpenOptions{image_search_of(source_.query), max_open_images, source_.warnings,
                            [](std::string_view /*unused*/) {}, wall_clock_now(), source_.fleet});
        }
        if (refreshes) {
            session_->refresh();
        }
        return *session_;
    }

    Answer answer_to(const Request& asked) {
        Answer made{asked};
        try {
            OpenSession& session = open_session(asked.refreshes);
            if (asked.refreshes || !snapshot_ || asked.span != span_) {
                Query query = query_for(asked.span);
                query.stacks = StackQuery{.inlined_frames = query.inlines, .detail = {true, true}};
                query.count_tasks = true;
                snapshot_ = std::make_shared<Snapshot>(session.query(std::move(query)));
                span_ = asked.span;
            }
            made.snapshot = snapshot_;
            if (asked.page) {
                made.page = page_for(session, *asked.page);
            }
        } catch (const std::exception& exception) {
            made.problem = describe(exception);
        }
        return made;
    }

    Page page_for(OpenSession& session, const PageRequest& asked) {
        try {
            const Query query = query_for(span_.empty() ? "" : snapshot_->span());
            return asked.kind == PageRequest::Kind::waits ? waits_page(session, query, asked.picks)
                                                          : code_page(session, query, asked, source_.sources);
        } catch (const Error& error) {
            Page page;
            page.add_text(describe(error));
            if (source_.is_live && asked.kind == PageRequest::Kind::waits) {
                page.add_text("optop takes --wall too.");
            }
            return page;
        }
    }

    ViewSource source_;
    std::optional<OpenSession> session_;
    std::shared_ptr<const Snapshot> snapshot_;
    std::string span_;  ///< Of `snapshot_`.
};

Loader::Loader(ViewSource source) : worker_(std::make_shared<Worker>(std::move(source))) {
    std::thread([worker = worker_] { worker->run(); }).detach();
}

Loader::~Loader() {
    const std::scoped_lock lock(worker_->mutex);
    worker_->is_ending = true;
    worker_->changed.notify_one();
}

void Loader::ask(Request request) {
    const std::scoped_lock lock(worker_->mutex);
    request.refreshes |= worker_->request && worker_->request->refreshes;
    worker_->request = std::move(request);
    worker_->changed.notify_one();
}

bool Loader::is_busy() const {
    const std::scoped_lock lock(worker_->mutex);
    return worker_->request || worker_->is_working || worker_->answer;
}

int Loader::fd() const {
    return worker_->ready.get();
}

std::optional<Loader::Answer> Loader::take() {
    eventfd_t unused = 0;
    eventfd_read(fd(), &unused);
    const std::scoped_lock lock(worker_->mutex);
    return std::exchange(worker_->answer, std::nullopt);
}

}  // namespace op
