// Finds the language runtimes in each process. A new one is a folder here, and a line in the constructor.
#pragma once

#include "daemon/records/record_source.h"
#include "daemon/tasks/live_task.h"
#include "daemon/unwind/language_runtime.h"

namespace op {

class Runtimes {
public:
    /// `pythons` must outlive all mappings.
    Runtimes(Host& host, bool has_stacks, const std::vector<KernelPythons*>& pythons);

    /// For a mapping that has just been reported, so that the runtime's first samples have its frames.
    void note_mapping(TaskRef task, const Mapping& mapping, bool is_program = false);
    void accept(RecordBatch& batch);

    /// Valid until the process maps another file.
    std::span<const std::shared_ptr<LanguageRuntime>> of(const LiveTask& task);

    void describe(const ImageRef& image, ImageInfo& info);

private:
    std::vector<std::unique_ptr<RuntimeFinder>> finders_;
};

}  // namespace op
