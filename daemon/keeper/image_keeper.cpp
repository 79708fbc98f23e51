#include "daemon/keeper/image_keeper.h"

#include "libop/base/text.h"

#include <malloc.h>

#include <algorithm>

namespace op {

ImageKeeper::ImageKeeper(std::shared_ptr<const ImageSink> store, KeepOptions options)
    : store_(std::move(store)),
      options_(options),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ImageKeeper::add(KeepRequest request) {
    const MappedImage& image = *request.image;
    const std::uint64_t rank = request.is_urgent ? 0 : image.info.stamp.size + image.symbol_table.size();
    const std::scoped_lock lock(mutex_);
    by_size_.emplace(rank, std::move(request));
    changed_.notify_all();
}

bool ImageKeeper::becomes_idle_within(Nanoseconds time) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::nanoseconds(time),
                             [this] { return by_size_.empty() && !busy_; });
}

void ImageKeeper::wait_until_idle() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return by_size_.empty() && !busy_; });
}

std::vector<ImageContent> ImageKeeper::take_results() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(results_, {});
}

bool ImageKeeper::is_time_to_retry(bool disk_has_room) {
    const Nanoseconds now = monotonic_now();
    if (has_failed_.exchange(false) && !next_retry_) {
        next_retry_ = now + retry_wait_;
    }
    if (!disk_has_room) {
        retry_wait_ = second;
        next_retry_ = next_retry_ ? std::optional(now) : std::nullopt;
        return false;
    }
    if (!next_retry_ || now < *next_retry_) {
        return false;
    }
    next_retry_.reset();
    retry_wait_ = std::min(2 * retry_wait_, 5 * minute);
    return true;
}

bool ImageKeeper::retry_failed() {
    std::unique_lock lock(mutex_);
    const std::deque<KeepRequest> requests = std::exchange(failed_, {});
    lock.unlock();
    std::ranges::for_each(requests, [this](const KeepRequest& request) { add(request); });
    return !requests.empty();
}

std::vector<std::string> ImageKeeper::forget_failed() {
    const std::scoped_lock lock(mutex_);
    failed_.clear();
    std::vector<std::string> with_names;
    std::vector<std::string> without_names;
    for (const auto& [path, has_names] : std::exchange(unkept_, {})) {
        (has_names ? with_names : without_names).push_back(printable(path));
    }
    std::vector<std::string> warnings;
    if (!with_names.empty()) {
        warnings.push_back(
            "there was too little room to copy these images, so their function names are kept, but source "
            "lines and assembly need the original files: " +
            join(with_names, ", "));
    }
    if (!without_names.empty()) {
        warnings.push_back(
            "there was no room to keep these images, so only the original files, if any, can name their "
            "code: " +
            join(without_names, ", "));
    }
    return warnings;
}

void ImageKeeper::note_failure(const KeepRequest& request, const KeptImage& content) {
    constexpr std::size_t max_held = 8;  // Each holds a descriptor.
    constexpr std::size_t max_listed = 16;
    has_failed_ = true;
    const std::string& path = request.image->info.path;
    if (content.lacked_room && (unkept_.size() < max_listed || unkept_.contains(path))) {
        unkept_[path] = !content.functions_hash.empty();
    }
    if (!content.should_release) {
        failed_.push_front({request.id, request.image});
        failed_.resize(std::min(failed_.size(), max_held));
    }
}

void ImageKeeper::note_use(const ImageContent& content) {
    if (used_) {
        std::ranges::copy(stored_names(content), std::inserter(*used_, used_->end()));
    }
}

void ImageKeeper::watch_use() {
    const std::scoped_lock lock(mutex_);
    used_.emplace();
    std::ranges::for_each(results_, [this](const ImageContent& content) { note_use(content); });
}

void ImageKeeper::remove_unused(const std::vector<std::string>& names,
                                const std::function<void(const std::string&)>& remove) {
    std::unique_lock store_lock(store_mutex_, std::defer_lock);
    if (!names.empty()) {
        store_lock.lock();
    }
    std::unique_lock lock(mutex_);
    const std::set<std::string> used = std::exchange(used_, std::nullopt).value_or(std::set<std::string>{});
    lock.unlock();
    for (const std::string& name : names) {
        if (!used.contains(name)) {
            remove(name);
        }
    }
}

KeptImage ImageKeeper::keep_unless_hung(const ImageRef& image, const ImageContent& done) {
    const FileStamp stamp = image->file ? image->file->info().stamp : FileStamp{};
    const CallTarget target = CallTarget::file(stamp.device, stamp.inode);
    const auto gate = std::make_shared<StoreGate>();
    const auto give_up = [&](Nanoseconds blocked) {
        // Our own disk or stream may take as long as it likes. A file system that still answers gets longer.
        const std::unique_lock lock(gate->mutex, std::try_to_lock);
        const auto probe = [image] { return stamp_of(image->file->open().get()).has_value(); };
        if (lock && image->file && (blocked >= 8 * second || !probe_threads_.call(target, probe))) {
            gate->is_closed = true;
        }
        return lock && gate->is_closed;
    };
    const auto job = [=, store = store_, options = options_] {
        return keep_image(*image, *store, options, done, *gate);
    };
    KeptImage unanswered{done, true};
    unanswered.problem = file_system_hung;
    return threads_.call(target, job, give_up).value_or(std::move(unanswered));
}

KeptImage ImageKeeper::keep(const KeepRequest& request) {
    if (history_.size() >= next_history_sweep_) {
        std::erase_if(history_, [](const auto& entry) { return entry.second.image.expired(); });
        next_history_sweep_ = 2 * history_.size() + 64;
    }
    Attempt& last = history_[request.image->identity];
    const auto is_stored = [&](const std::string& name) { return store_->holds(name); };
    if (last.image.expired() || !std::ranges::all_of(stored_names(last.content), is_stored)) {
        last.content = keep_unless_hung(request.image, {});
    } else if (last.content.may_be_retried) {
        last.content = keep_unless_hung(request.image, last.content);
    }
    last.image = request.image;
    last.content.image = request.id;
    return last.content;
}

void ImageKeeper::run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !by_size_.empty(); }) && !stop.stop_requested()) {
        const KeepRequest request = std::move(by_size_.extract(by_size_.begin()).mapped());
        busy_ = true;
        lock.unlock();
        const std::scoped_lock store_lock(store_mutex_);
        const KeptImage content = keep(request);
        if (!content.functions_hash.empty()) {
            malloc_trim(0);  // A large program's symbols take more memory than all the rest.
        }
        lock.lock();
        note_use(results_.emplace_back(content));
        if (content.may_be_retried) {
            note_failure(request, content);
        } else {
            unkept_.erase(request.image->info.path);
        }
        busy_ = false;
        changed_.notify_all();
    }
}

}  // namespace op
