// A compiled BPF object: its programs, its maps and its ring of records.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

struct bpf_link;
struct bpf_object;
struct bpf_program;
struct ring_buffer;

namespace op {

/// Each call throws on failure, with a message that fits inside a sentence.
class BpfObject {
public:
    /// `compiled` must outlive it.
    explicit BpfObject(std::span<const unsigned char> compiled);
    BpfObject(const BpfObject&) = delete;
    BpfObject& operator=(const BpfObject&) = delete;
    ~BpfObject();

    // Before load().
    void set_autoload(const char* program, bool is_wanted);
    void set_max_entries(const char* map, std::uint32_t count);

    void load();

    /// Until the object is destroyed. Returns the link's fd.
    int attach(const char* program);

    [[nodiscard]] int map_fd(const char* map) const;
    [[nodiscard]] int program_fd(const char* program) const;  ///< -1 if it is not loaded.

    /// Sets the only value of an array.
    void set_value(const char* map, const void* value) const;

    /// Empties the map `records`, which is a ring.
    void read_records(const std::function<void(std::string_view)>& visit);

    /// Since the last call, which must have named the same programs. The kernel skips a run while another of
    /// that program is preempted on the same CPU.
    [[nodiscard]] std::uint64_t take_skipped_runs(std::initializer_list<const char*> programs);

private:
    std::uint64_t skipped_runs_ = 0;
    struct Destroy {
        void operator()(bpf_link* link) const;
        void operator()(bpf_object* object) const;
        void operator()(ring_buffer* ring) const;
    };

    [[nodiscard]] bpf_program* find_program(const char* name) const;

    std::unique_ptr<bpf_object, Destroy> object_;
    std::unique_ptr<ring_buffer, Destroy> ring_;
    std::vector<std::unique_ptr<bpf_link, Destroy>> links_;
    const std::function<void(std::string_view)>* visit_ = nullptr;
};

[[nodiscard]] std::uint32_t possible_cpus();

/// The inode number by which a BPF program knows it.
[[nodiscard]] std::uint32_t own_pid_namespace_inode();

}  // namespace op
