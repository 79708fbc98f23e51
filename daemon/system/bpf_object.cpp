#include "daemon/system/bpf_object.h"

#include "libop/base/error.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace op {
namespace {

template <class T>
T* checked(T* result, std::string_view action) {
    if (result == nullptr) {
        throw os_error(action);
    }
    return result;
}

void check(int result, std::string_view action) {
    if (result < 0) {
        throw os_error(action, -result);
    }
}

}  // namespace

void BpfObject::Destroy::operator()(bpf_link* link) const {
    bpf_link__destroy(link);
}

void BpfObject::Destroy::operator()(bpf_object* object) const {
    bpf_object__close(object);
}

void BpfObject::Destroy::operator()(ring_buffer* ring) const {
    ring_buffer__free(ring);
}

BpfObject::BpfObject(std::span<const unsigned char> compiled) {
    libbpf_set_print(nullptr);
    object_.reset(
        checked(bpf_object__open_mem(compiled.data(), compiled.size(), nullptr), "opening the program"));
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        throw Error("the kernel has no BTF");
    }
}

BpfObject::~BpfObject() = default;

bpf_program* BpfObject::find_program(const char* name) const {
    return checked(bpf_object__find_program_by_name(object_.get(), name), name);
}

void BpfObject::set_autoload(const char* program, bool is_wanted) {
    bpf_program__set_autoload(find_program(program), is_wanted);
}

void BpfObject::set_max_entries(const char* map, std::uint32_t count) {
    check(bpf_map__set_max_entries(checked(bpf_object__find_map_by_name(object_.get(), map), map), count),
          map);
}

void BpfObject::load() {
    check(bpf_object__load(object_.get()), "loading the program");
    const auto on_record = [](void* self, void* data, std::size_t size) {
        (*static_cast<BpfObject*>(self)->visit_)({static_cast<const char*>(data), size});
        return 0;
    };
    ring_.reset(checked(ring_buffer__new(map_fd("records"), on_record, this, nullptr), "mapping its ring"));
}

int BpfObject::attach(const char* program) {
    links_.emplace_back(checked(bpf_program__attach(find_program(program)), "attaching to a tracepoint"));
    return bpf_link__fd(links_.back().get());
}

int BpfObject::map_fd(const char* map) const {
    return bpf_object__find_map_fd_by_name(object_.get(), map);
}

int BpfObject::program_fd(const char* program) const {
    return std::max(bpf_program__fd(find_program(program)), -1);
}

std::uint64_t BpfObject::take_skipped_runs(std::initializer_list<const char*> programs) {
    std::uint64_t total = 0;
    for (const char* program : programs) {
        bpf_prog_info info{};
        std::uint32_t size = sizeof info;
        if (const int fd = program_fd(program); fd >= 0 && bpf_obj_get_info_by_fd(fd, &info, &size) == 0) {
            total += info.recursion_misses;
        }
    }
    return total - std::exchange(skipped_runs_, total);
}

void BpfObject::set_value(const char* map, const void* value) const {
    constexpr std::uint32_t key = 0;
    check(bpf_map_update_elem(map_fd(map), &key, value, BPF_ANY), "setting up the program");
}

void BpfObject::read_records(const std::function<void(std::string_view)>& visit) {
    visit_ = &visit;
    ring_buffer__consume(ring_.get());
    visit_ = nullptr;
}

std::uint32_t possible_cpus() {
    return static_cast<std::uint32_t>(std::max(libbpf_num_possible_cpus(), 1));
}

std::uint32_t own_pid_namespace_inode() {
    struct stat status{};
    if (stat("/proc/self/ns/pid", &status) != 0) {
        throw os_error("reading /proc/self/ns/pid");
    }
    return static_cast<std::uint32_t>(status.st_ino);
}

}  // namespace op
