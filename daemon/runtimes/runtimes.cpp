#include "daemon/runtimes/runtimes.h"

#include "daemon/runtimes/jvm/jvm.h"
#include "daemon/runtimes/python/python.h"

namespace op {

Runtimes::Runtimes(Host& host, bool has_stacks, const std::vector<KernelPythons*>& pythons) {
    finders_.push_back(make_python_finder(host, has_stacks, pythons));
    finders_.push_back(make_jvm_finder(host));
}

void Runtimes::note_mapping(TaskRef task, const Mapping& mapping, bool is_program) {
    for (const auto& finder : finders_) {
        if (!mapping.runtime && mapping.image->file) {
            mapping.runtime = finder->attach(task, mapping, is_program);
        }
    }
}

void Runtimes::accept(RecordBatch& batch) {
    for (const auto& finder : finders_) {
        finder->accept(batch);
    }
}

std::span<const std::shared_ptr<LanguageRuntime>> Runtimes::of(const LiveTask& task) {
    const LiveProcess& process = *task.process;
    return process.space->runtimes([&](const Mapping& mapping) {
        note_mapping({process.pid, task.tid}, mapping, mapping.image->info.path == process.executable);
    });
}

void Runtimes::describe(const ImageRef& image, ImageInfo& info) {
    for (const auto& finder : finders_) {
        finder->describe(image, info);
    }
}

}  // namespace op
