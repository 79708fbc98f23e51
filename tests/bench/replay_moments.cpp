#include "tests/bench/replay_moments.h"

#include "daemon/unwind/x86.h"
#include "libop/base/error.h"
#include "libop/store/block.h"

#include <cxxabi.h>
#include <fmt/core.h>
#include <regex.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <ctime>
#include <map>
#include <random>
#include <sstream>

namespace op::bench {
namespace {

using Random = std::minstd_rand;

std::string some_text(Random& random, int words) {
    std::string text;
    for (int word = 0; word < words; ++word) {
        text += fmt::format("w{:x}={:.3f} ", random() % 512, static_cast<double>(random() % 9973) / 7);
    }
    return text;
}

void demangle_names(Random& /*random*/) {
    for (int turn = 0; turn < 40; ++turn) {
        std::free(abi::__cxa_demangle(typeid(std::map<std::string, std::vector<int>>).name(), nullptr,
                                      nullptr, nullptr));
    }
}

void match_patterns(Random& random) {
    regex_t pattern{};
    if (regcomp(&pattern, "(w[0-9a-f]+=([0-9]+(\\.[0-9]{1,3})?) )+(x|y)*$", REG_EXTENDED) == 0) {
        std::array<regmatch_t, 4> groups{};
        std::ignore = regexec(&pattern, some_text(random, 8).c_str(), groups.size(), groups.data(), 0);
        regfree(&pattern);
    }
}

void count_words(Random& random) {
    std::istringstream text(some_text(random, 200));
    std::map<std::string, double> sums;
    std::string word;
    for (double value = 0; std::getline(text, word, '=') >> value;) {
        sums[word] += value;
    }
}

void compress_text(Random& random) {
    const std::string text = some_text(random, 300);
    std::ignore = encode_block({.kind = BlockKind::tables, .payload = text});
}

/// The callers of the work: functions with frames of many sizes, which `route` chooses among.
template <std::size_t number>
void descend(Random route, unsigned levels, Random& random);

template <std::size_t... numbers>
constexpr auto list_callers(std::index_sequence<numbers...>) {
    return std::array{&descend<numbers>...};
}

constexpr auto callers = list_callers(std::make_index_sequence<48>{});

template <std::size_t number>
void descend(Random route, unsigned levels, Random& random) {
    constexpr std::array jobs{demangle_names, match_patterns, count_words, compress_text};
    std::array<volatile char, 16 + 8 * number> locals{};
    if (levels == 0) {
        jobs.at(random() % jobs.size())(random);
    } else {
        const auto next = callers.at(route() % callers.size());
        next(route, levels - 1, random);
    }
    locals.back() = 1;  // So that the call is no jump.
}

/// What the signal handler fills. It cannot allocate.
struct Catch {
    std::vector<Moment> moments;
    std::size_t window = 0;
    std::atomic<std::size_t> taken = 0;
} caught;

void on_timer(int /*signal*/, siginfo_t* /*info*/, [[maybe_unused]] void* context) {
#ifdef __x86_64__
    constexpr std::array by_dwarf_number{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                         REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                         REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    if (caught.taken == caught.moments.size()) {
        return;
    }
    Moment& moment = caught.moments[caught.taken++];
    std::ranges::transform(by_dwarf_number, moment.registers.begin(), [&](int name) {
        return static_cast<std::uint64_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[name]);
    });
    // The program's name is the last thing on the stack.
    const std::uint64_t bottom = moment.registers[x86::stack_pointer];
    const std::size_t size = std::min(caught.window, getauxval(AT_EXECFN) - bottom) / 8 * 8;
    moment.stack.assign(std::bit_cast<const char*>(bottom), size);
#else
    std::abort();
#endif
}

}  // namespace

std::vector<Moment> take_moments(std::size_t count, std::size_t window) {
    caught.window = window;
    caught.moments.resize(count);
    for (Moment& moment : caught.moments) {
        moment.stack.reserve(window);
    }
    struct sigaction action{};
    action.sa_sigaction = on_timer;
    action.sa_flags = SA_SIGINFO;
    timer_t timer{};
    constexpr itimerspec often{{0, 50'000}, {0, 50'000}};
    if (sigaction(SIGALRM, &action, nullptr) != 0 || timer_create(CLOCK_MONOTONIC, nullptr, &timer) != 0 ||
        timer_settime(timer, 0, &often, nullptr) != 0) {
        throw os_error("cannot start a timer");
    }
    constexpr unsigned routes = 200;
    for (Random random(count); caught.taken < count;) {
        const unsigned route = 1 + static_cast<unsigned>(random()) % routes;
        descend<0>(Random(route), 10 + route % 16, random);
    }
    timer_delete(timer);
    return std::move(caught.moments);
}

}  // namespace op::bench
