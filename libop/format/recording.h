// The manifest's entries: how one run of the recorder was set up, and how it ended.
//
// The numbers of enumerators in this directory are stored on disk. Never change one.
#pragma once

#include "libop/base/clock.h"
#include "libop/format/separation.h"

#include <cstdint>
#include <string>
#include <vector>

namespace op {

struct EventInfo {
    std::string name;
    std::string description;
    std::string unit;         ///< Of weights: "ns", "cycles" or "events".
    std::uint64_t count = 0;  ///< Nominal events per sample. 0 if the kernel chose.
    std::uint64_t unit_mask = 0;
    bool kernel = false;  ///< Whether that mode was sampled.
    bool user = false;
    bool is_wait = false;         ///< It measures time off the CPU.
    std::uint32_t precision = 0;  ///< Perf's precise_ip. 0 if a sample may come some instructions late.
};

/// As Recording::driver, for what opimport took from `perf record`.
inline constexpr std::string_view perf_data_driver = "perf.data";

enum class Scope : std::uint8_t { machine = 0, cgroup = 1, command = 2, processes = 3 };

struct Recording {
    std::string version;  ///< Of opkin.
    std::string host;
    std::string boot_id;
    std::string pid_namespace;
    std::string kernel_release;
    std::string cpu_model;
    std::uint64_t cpu_khz = 0;
    std::uint32_t cpu_count = 0;
    Nanoseconds start_wall_time = 0;  ///< The recording's other times count from here.

    std::string driver;         ///< "perf", "module", "oprofile" or "perf.data".
    std::string sample_source;  ///< "pmu", "hpet", "timer" or "software".
    bool nmi = false;
    std::string task_source;  ///< "bpf", "module" or "perf".
    bool per_task = false;    ///< Events followed tasks rather than CPUs.
    Scope scope = Scope::machine;
    std::string target;  ///< The cgroup, the program or the pids.
    std::vector<EventInfo> events;
    Separation separation;
    std::uint32_t stack_depth = 0;  ///< 0 if no stacks were recorded.
    bool has_arcs = false;          ///< It has pairs of caller and callee in place of stacks.
    std::string directory_id;       ///< See directory_id_of(). Empty for a stream.
    bool is_repeat = false;         ///< One of the runs of `operf --repeat`.
    std::string wait_source;        ///< With --wall: "bpf", or "perf" for only the totals.
};

/// Something that a reader of the profile must know.
struct Warning {
    std::string code;  ///< For scripts, such as "cut-short".
    std::string message;

    friend bool operator==(const Warning&, const Warning&) = default;
};

struct FileLength {
    std::string name;
    std::uint64_t length = 0;
};

/// Written by a clean close, so that a later cut or a missing file is noticed.
struct RecordingEnd {
    Nanoseconds time = 0;
    std::vector<FileLength> files;
};

}  // namespace op
