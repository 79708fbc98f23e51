// What build.mk compiles: a little code that instantiates a lot of templates. It is never run.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unordered_map>
#include <vector>

template <class T>
inline T mix(T x) {
    for (int i = 0; i < 40; i++) {
        x = (x ^ (x >> 7)) * 0x9e3779b97f4a7c15ULL;
    }
    return x;
}

__attribute__((noinline)) size_t count_groups(size_t count) {
    std::vector<unsigned long> values(count);
    for (size_t i = 0; i < count; i++) {
        values[i] = mix(i + 1);
    }
    std::sort(values.begin(), values.end(), [](auto a, auto b) { return a > b; });

    std::unordered_map<std::string, std::vector<int>> groups;
    for (auto value : values) {
        groups[std::to_string(value % 5000)].push_back(1);
    }
    return groups.size();
}

int main(int argc, char** argv) {
    size_t total = 0;
    for (int rounds = argc > 1 ? atoi(argv[1]) : 4; rounds > 0; rounds--) {
        total += count_groups(1000000);
    }
    printf("%zu\n", total);
}
