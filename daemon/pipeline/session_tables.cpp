#include "daemon/pipeline/session_tables.h"

#include "libop/writer/session_writer.h"

namespace op {

void SessionTables::restart() {
    const std::uint64_t generation = generation_;
    *this = {*host_, *runtimes_, *counters_};
    generation_ = generation + 1;
}

void SessionTables::forget_sources() {
    for (const auto& [file, id] : std::exchange(source_files_, {})) {
        sample_files_.erase(id);
    }
    source_functions_.clear();
    ++generation_;
}

void SessionTables::forget_images() {
    forget_sources();
    by_identity_.clear();
    sample_files_.clear();
}

void SessionTables::tidy() {
    constexpr std::size_t max_unmapped = 2048;
    constexpr std::size_t max_source_functions = 65536;
    if (source_functions_.size() > max_source_functions) {
        forget_sources();
    }
    if (by_identity_.size() <= size_after_tidying_ + max_unmapped) {
        return;
    }
    for (auto entry = by_identity_.begin(); entry != by_identity_.end();) {
        if (entry->second.image.expired()) {
            sample_files_.erase(entry->second.id);
            entry = by_identity_.erase(entry);
        } else {
            ++entry;
        }
    }
    size_after_tidying_ = by_identity_.size();
}

ImageId SessionTables::describe(const ImageRef& image) {
    if (image->info.kind == ImageKind::unknown) {
        return ImageId::none;
    }
    Described& known = by_identity_[image->identity];
    known.image = image;
    if (known.id != ImageId::none) {
        return known.id;
    }
    ImageInfo& info = page_.images.emplace_back(image->info);
    known.id = info.id = static_cast<ImageId>(++last_image_);
    if (!image->is_anonymous()) {
        ImageDetails details = host_->read_details(image);
        info.build_id = std::move(details.build_id);
        runtimes_->describe(image, info);
        counters_->add(Counter::files_not_held, image->file && image->file->lacks_descriptor() ? 1 : 0);
        sample_files_[info.id] = sample_file_name(info);
        to_keep_.push_back({info.id, image, std::move(details.handle), details.is_large_for_free_space});
    }
    return info.id;
}

void SessionTables::describe(const RuntimeFunction& function) {
    ImageId& image = source_files_[{function.file, function.owner}];
    if (image == ImageId::none) {
        image = static_cast<ImageId>(++last_image_);
        page_.images.push_back(
            {.id = image,
             .kind = ImageKind::source,
             .path = function.file,
             .stamp = {.modified = function.loaded_since != 0 ? function.loaded_since : wall_clock_now()},
             .owner = function.owner,
             .hint = std::string(function.hint)});
        sample_files_[image] = sample_file_name(page_.images.back());
    }
    SourceFunctionId& id = source_functions_[{image, function.first_line, function.name}];
    if (id == SourceFunctionId::none) {
        id = static_cast<SourceFunctionId>(++last_function_);
        page_.source_functions.push_back({id, image, function.name, function.first_line});
    }
    function.stored = {generation_, image, id};
}

ContextId SessionTables::describe(LiveTask& task) {
    task.context = static_cast<ContextId>(++last_context_);
    page_.contexts.push_back({task.context, task.start.id, task.process->executable, task.comm, task.cgroup});
    return task.context;
}

std::string SessionTables::sample_file_of(ImageId image) const {
    if (const auto found = sample_files_.find(image); found != sample_files_.end()) {
        return std::string(found->second);
    }
    return sample_file_name({.kind = image == ImageId::none ? ImageKind::unknown : ImageKind::anonymous});
}

}  // namespace op
