#include "libop/events/event_names.h"

#include <linux/perf_event.h>

#include <array>

namespace op {
namespace {

constexpr PortableEvent software(std::string_view name, std::string_view description, std::uint64_t config,
                                 std::string_view other_name = {}) {
    return {name, description, "events", PERF_TYPE_SOFTWARE, config, 1, other_name};
}

constexpr PortableEvent hardware(std::string_view name, std::string_view description, std::uint64_t config,
                                 std::uint64_t min_count = 500, std::string_view other_name = {}) {
    return {name, description, "events", PERF_TYPE_HARDWARE, config, min_count, other_name};
}

constexpr std::uint64_t loads = PERF_COUNT_HW_CACHE_OP_READ << 8U;
constexpr std::uint64_t stores = PERF_COUNT_HW_CACHE_OP_WRITE << 8U;
constexpr std::uint64_t misses = PERF_COUNT_HW_CACHE_RESULT_MISS << 16U;

constexpr PortableEvent cache(std::string_view name, std::string_view description, std::uint64_t config) {
    return {name, description, "events", PERF_TYPE_HW_CACHE, config, 500};
}

constexpr auto portable = std::to_array<PortableEvent>({
    {"cpu-clock", "CPU time in nanoseconds", "ns", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 20000,
     "task-clock"},
    software("page-faults", "Page faults", PERF_COUNT_SW_PAGE_FAULTS, "faults"),
    software("minor-faults", "Page faults that needed no input", PERF_COUNT_SW_PAGE_FAULTS_MIN),
    software("major-faults", "Page faults that waited for input", PERF_COUNT_SW_PAGE_FAULTS_MAJ),
    software("context-switches", "Context switches", PERF_COUNT_SW_CONTEXT_SWITCHES, "cs"),
    software("cpu-migrations", "Moves of a task to another CPU", PERF_COUNT_SW_CPU_MIGRATIONS, "migrations"),
    {"cycles", "CPU clocks not halted", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 6000,
     "cpu-cycles"},
    {"ref-cycles", "Reference clocks not halted", "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES,
     6000},
    hardware("bus-cycles", "Bus clocks not halted", PERF_COUNT_HW_BUS_CYCLES, 6000),
    hardware("stalled-cycles-frontend", "Clocks in which the front end stalled",
             PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, 6000),
    hardware("stalled-cycles-backend", "Clocks in which the back end stalled",
             PERF_COUNT_HW_STALLED_CYCLES_BACKEND, 6000),
    hardware("instructions", "Instructions retired", PERF_COUNT_HW_INSTRUCTIONS, 6000),
    hardware("branches", "Branch instructions retired", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 500,
             "branch-instructions"),
    hardware("branch-misses", "Mispredicted branches", PERF_COUNT_HW_BRANCH_MISSES),
    hardware("cache-references", "Last-level cache references; level 2 on AMD",
             PERF_COUNT_HW_CACHE_REFERENCES),
    hardware("cache-misses", "Last-level cache misses; level 2 on AMD", PERF_COUNT_HW_CACHE_MISSES),
    cache("L1-dcache-loads", "Loads from the level 1 data cache", PERF_COUNT_HW_CACHE_L1D | loads),
    cache("L1-dcache-load-misses", "Loads that missed the level 1 data cache",
          PERF_COUNT_HW_CACHE_L1D | loads | misses),
    cache("L1-dcache-stores", "Stores to the level 1 data cache", PERF_COUNT_HW_CACHE_L1D | stores),
    cache("L1-icache-load-misses", "Fetches that missed the level 1 instruction cache",
          PERF_COUNT_HW_CACHE_L1I | loads | misses),
    cache("LLC-loads", "Loads from the last-level cache", PERF_COUNT_HW_CACHE_LL | loads),
    cache("LLC-load-misses", "Loads that missed the last-level cache",
          PERF_COUNT_HW_CACHE_LL | loads | misses),
    cache("dTLB-load-misses", "Loads that missed the data TLB", PERF_COUNT_HW_CACHE_DTLB | loads | misses),
    cache("dTLB-store-misses", "Stores that missed the data TLB", PERF_COUNT_HW_CACHE_DTLB | stores | misses),
    cache("iTLB-load-misses", "Fetches that missed the instruction TLB",
          PERF_COUNT_HW_CACHE_ITLB | loads | misses),
});

constexpr OProfileEventName nearest(std::string_view name, std::string_view portable_name,
                                    std::string_view equivalents = {}) {
    return {.name = name, .portable = portable_name, .is_exact = false, .equivalents = equivalents};
}

constexpr auto oprofile_table = std::to_array<OProfileEventName>({
    {"CPU_CLK_UNHALTED", "cycles", 0, "thread_p thread core_p core"},
    {"CPU_CLK_UNHALTED", "bus-cycles", 1, "bus ref_xclk"},
    {"GLOBAL_POWER_EVENTS", "cycles", 1, "running"},
    {"CPU_CYCLES", "cycles"},
    {"CPU_CLK", "cycles"},
    {"UNHALTED_REFERENCE_CYCLES", "ref-cycles", 1},
    {"TIMER", "cpu-clock"},
    {"RTC_INTERRUPTS", "cpu-clock"},
    {"INST_RETIRED", "instructions", 0, "any_p any"},
    {"INST_RETIRED_ANY_P", "instructions"},
    {"INSTR_RETIRED", "instructions", 1, "nbogusntag"},
    {"RETIRED_INSTRUCTIONS", "instructions"},
    {"BR_INST_RETIRED", "branches", 0, "all_branches any"},
    {"RETIRED_BRANCH_INSTRUCTIONS", "branches"},
    {"BRANCH_RETIRED", "branches", 0xf},
    {"BR_MISS_PRED_RETIRED", "branch-misses"},
    {"RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS", "branch-misses"},
    {"BR_MIS_PRED", "branch-misses"},
    {"LLC_REFS", "cache-references", 0x4f},
    {"LLC_MISSES", "cache-misses", 0x41},
    nearest("L2_RQSTS", "",
            "REQUESTS_TO_L2 REQUESTS_TO_L2_GROUP1.RD_BLK_L+RD_BLK_X+LS_RD_BLK_C_S+CACHEABLE_IC_READ"),
    nearest("L2_LINES_IN", "",
            "L2_CACHE_MISS CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS.IC_FILL_MISS+LS_RD_BLK_C"),
    nearest("L2_CACHE_MISS", "",
            "L2_RQSTS.MISS L2_LINES_IN CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS.IC_FILL_MISS+LS_RD_BLK_C"),
    nearest("DATA_CACHE_ACCESSES", "L1-dcache-loads"),
    nearest("DATA_CACHE_MISSES", "L1-dcache-load-misses"),
    nearest("INSTRUCTION_CACHE_MISSES", "L1-icache-load-misses"),
    nearest("L1_DTLB_AND_L2_DTLB_MISS", "dTLB-load-misses"),
    nearest("DTLB_MISSES", "dTLB-load-misses"),
    nearest("DTLB_LOAD_MISSES", "dTLB-load-misses"),
    nearest("L1D_CACHE", "L1-dcache-loads"),
    nearest("L1D_CACHE_REFILL", "L1-dcache-load-misses"),
});

}  // namespace

std::span<const PortableEvent> portable_events() {
    return portable;
}

std::span<const OProfileEventName> oprofile_event_names() {
    return oprofile_table;
}

}  // namespace op
