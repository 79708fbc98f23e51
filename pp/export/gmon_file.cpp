#include "pp/export/gmon_file.h"

#include <sys/gmon_out.h>

#include <algorithm>
#include <vector>

namespace op {
namespace {

void append_number(std::string& bytes, std::uint64_t number, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) {
        bytes += static_cast<char>(number >> (8 * i));
    }
}

struct HistogramRun {
    std::uint64_t first_bin = 0;
    std::vector<std::uint64_t> counts;
};

/// Leaves out long stretches without samples, so that a large program does not make a large file.
std::vector<HistogramRun> runs_of(const GmonProfile& profile) {
    constexpr std::uint64_t max_gap = 2048;
    std::vector<HistogramRun> runs;
    for (const auto& [address, samples] : profile.samples) {
        const std::uint64_t bin = address.value / gmon_bin_size;
        if (runs.empty() || bin > runs.back().first_bin + runs.back().counts.size() + max_gap) {
            runs.push_back({bin});
        }
        runs.back().counts.resize(bin - runs.back().first_bin + 1);
        runs.back().counts.back() += samples;
    }
    return runs;
}

/// A bin has 16 bits, but gprof adds up records of the same range.
void append_histogram(std::string& bytes, HistogramRun run, unsigned address_size) {
    std::string unit = "samples";
    unit.resize(sizeof(gmon_hist_hdr::dimen));
    while (std::ranges::max(run.counts) != 0) {
        append_number(bytes, GMON_TAG_TIME_HIST, 1);
        append_number(bytes, run.first_bin * gmon_bin_size, address_size);
        append_number(bytes, (run.first_bin + run.counts.size()) * gmon_bin_size, address_size);
        append_number(bytes, run.counts.size(), sizeof(gmon_hist_hdr::hist_size));
        append_number(bytes, 1, sizeof(gmon_hist_hdr::prof_rate));
        bytes += unit + '1';  // The unit's abbreviation.
        for (std::uint64_t& count : run.counts) {
            const std::uint64_t part = std::min<std::uint64_t>(count, UINT16_MAX);
            append_number(bytes, part, sizeof(std::uint16_t));
            count -= part;
        }
    }
}

}  // namespace

std::string encode_gmon(const GmonProfile& profile) {
    std::string bytes = GMON_MAGIC;
    append_number(bytes, GMON_VERSION, sizeof(gmon_hdr::version));
    bytes.resize(sizeof(gmon_hdr));
    for (HistogramRun& run : runs_of(profile)) {
        append_histogram(bytes, std::move(run), profile.address_size);
    }
    for (auto [ends, samples] : profile.arcs) {
        while (samples != 0) {
            const std::uint64_t part = std::min<std::uint64_t>(samples, UINT32_MAX);
            append_number(bytes, GMON_TAG_CG_ARC, 1);
            append_number(bytes, ends.first.value, profile.address_size);
            append_number(bytes, ends.second.value, profile.address_size);
            append_number(bytes, part, sizeof(gmon_cg_arc_record::count));
            samples -= part;
        }
    }
    return bytes;
}

}  // namespace op
