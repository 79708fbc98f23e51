#include "daemon/recorder/family_meter.h"

#include <algorithm>

namespace op {
namespace {

void add_to(CpuTime& sum, CpuTime time) {
    sum.user += time.user;
    sum.system += time.system;
}

Nanoseconds growth(Nanoseconds before, Nanoseconds now) {
    return now - std::min(now, before);
}

}  // namespace

void FamilyMeter::note_reaped(std::uint32_t pid, CpuTime time) {
    processes_[pid] = {.time = time, .reaped_by_us = true};
}

bool FamilyMeter::has_living_ancestor(const Process& departed, const Processes& remaining) const {
    auto ancestor = processes_.find(departed.parent_pid);
    // Bounded, as reused pids can make a cycle.
    for (std::size_t steps = 0; ancestor != processes_.end() && steps < processes_.size(); ++steps) {
        if (remaining.contains(ancestor->first)) {
            return true;
        }
        ancestor = processes_.find(ancestor->second.parent_pid);
    }
    return false;
}

CpuTime FamilyMeter::read_proc(const std::vector<std::uint32_t>& pids) {
    const auto from_stat = [](const TaskStat& stat) {
        return Process{stat.parent_pid,
                       stat.start_ticks,
                       {stat.user_ticks * clock_tick(), stat.system_ticks * clock_tick()}};
    };
    // A zombie is read on, since its time is not yet its parent's.
    Processes remaining;
    for (const auto& [pid, process] : processes_) {
        const auto stat = process.reaped_by_us ? std::nullopt : read_stat_(pid);
        if (stat && stat->start_ticks == process.start_ticks) {
            remaining[pid] = from_stat(*stat);
        } else if (process.reaped_by_us || is_hung_(pid)) {
            remaining[pid] = process;
        }
    }
    for (const auto& [pid, process] : processes_) {
        if (!remaining.contains(pid) && !has_living_ancestor(process, remaining)) {
            add_to(orphans_, process.time);
        }
    }
    for (const std::uint32_t pid : pids) {
        if (const auto stat = processes_.contains(pid) ? std::nullopt : read_stat_(pid)) {
            remaining[pid] = from_stat(*stat);
        }
    }
    processes_ = std::move(remaining);
    CpuTime sum = orphans_;
    for (const auto& [pid, process] : processes_) {
        add_to(sum, process.time);
    }
    return sum;
}

CpuTime FamilyMeter::read(const std::vector<std::uint32_t>& pids, Nanoseconds run_time) {
    const CpuTime in_proc = read_proc(pids);
    if (!first_in_proc_) {
        first_in_proc_ = in_proc;
        first_run_time_ = run_time;
    }
    const Nanoseconds user = growth(first_in_proc_->user, in_proc.user);
    const Nanoseconds all = user + growth(first_in_proc_->system, in_proc.system);
    const Nanoseconds total = std::max(all, growth(first_run_time_, run_time));
    // Neither part may ever decrease, so time is not reported until /proc gives a split, or no process is
    // left.
    if ((all != 0 || pids.empty()) && total > charged_.user + charged_.system) {
        const double user_share = all != 0 ? static_cast<double>(user) / static_cast<double>(all) : 1;
        charged_.user = std::clamp(static_cast<Nanoseconds>(user_share * static_cast<double>(total)),
                                   charged_.user, total - charged_.system);
        charged_.system = total - charged_.user;
    }
    return charged_;
}

}  // namespace op
