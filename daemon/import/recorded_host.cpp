#include "daemon/import/recorded_host.h"

#include "daemon/import/recorded_kernel.h"
#include "libop/base/file_io.h"

#include <fmt/format.h>

namespace op {

RecordedHost::RecordedHost(const PerfFile& file, Survey& survey, const RecordedMachine& machine,
                           const BuildIdSearch& search, const KernelSymbols& symbols,
                           const ResourceGuard& guard)
    : survey_(&survey),
      guard_(&guard),
      kernel_(recorded_kernel(file.header, survey, machine, search, symbols, warnings_)),
      images_(file.header, survey, machine, search),
      jit_(machine, file.owner, machine.pipeline_time(survey.last) + second) {}

std::string_view RecordedHost::cgroup_name(CgroupId id) {
    const auto found = survey_->cgroups.find(id);
    return found != survey_->cgroups.end() ? std::string_view(found->second) : "";
}

std::vector<Mapping> RecordedHost::open_mappings(const ProcessSnapshot& process, bool /*lazily*/) {
    std::vector<Mapping> mappings;
    mappings.reserve(process.mappings.size());
    for (const CodeMapped& mapped : process.mappings) {
        guard_->check();
        mappings.push_back(images_.open({mapped}));
    }
    return mappings;
}

ImageDetails RecordedHost::read_details(const ImageRef& image) {
    if (image->file && images_.is_trusted(*image)) {
        warnings_.push_back(
            {"trusted-binary",
             fmt::format("function names may be wrong for {}: nothing shows that {} is the file "
                         "that ran",
                         image->info.path, image->file->info().path)});
    }
    return {image->info.build_id};
}

std::string RecordedHost::read_file(const ImageRef& image, FileOffset offset, std::size_t size) {
    return image->file ? read_at(image->file->open().get(), offset.value, size) : "";
}

bool RecordedHost::inspect_elf(const ImageRef& image, std::function<void(const ElfFile&)> job) {
    const std::unique_ptr<ElfFile> elf = open_elf_of(*image);
    if (elf) {
        job(*elf);
    }
    return elf != nullptr;
}

}  // namespace op
