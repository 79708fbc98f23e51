#include "libop/session/runtimes.h"

#include "libop/base/text.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace op {
namespace {

struct KnownRuntime : JitRuntime {
    const char* files;
    std::string_view code_memfd;
};

constexpr JitRuntime other_runtime{
    .if_no_names =
        "it is code that the program made as it ran, and did not name; look for "
        "the runtime's option to write "
        "a perf map or a jitdump"};

constexpr std::array known_runtimes{
    KnownRuntime{{.name = "node",
                  .if_no_names = "node wrote no map of its JIT code; run it with --perf-basic-prof (or "
                                 "--perf-prof, for lines too) and --interpreted-frames-native-stack",
                  .if_dump_is_torn = "run node with --perf-basic-prof too",
                  .frames = FrameStyle::frame_pointers},
                 "@(node|nodejs|libnode.so*)"},
    KnownRuntime{
        {.name = "java",
         .if_no_names =
             "the JVM's own tables could not be read, which needs HotSpot 17 to 25, still running, and the "
             "right to read its memory; or run it with -XX:+UnlockDiagnosticVMOptions "
             "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer",
         .if_some_names = "java's map has only the code of that moment, so run 'jcmd PID Compiler.perfmap' "
                          "every few seconds",
         .if_stacks_are_cut = "run java with -XX:+PreserveFramePointer",
         .frames = FrameStyle::hotspot},
        "libjvm.so"},
    KnownRuntime{
        {.name = ".NET",
         .if_no_names = ".NET wrote no map of its code; run it with DOTNET_PerfMapEnabled=1, and with "
                        "DOTNET_ReadyToRun=0 to name its precompiled libraries",
         .if_some_names = ".NET does not name its precompiled libraries; run it with "
                          "DOTNET_ReadyToRun=0"},
        "libcoreclr.so",
        "/memfd:doublemapper"},
    KnownRuntime{
        {.name = "LuaJIT",
         .if_no_names = "LuaJIT wrote no map of its traces; add the few lines of Lua under \"JIT code\" "
                        "in opkin's names.md",
         .if_stacks_are_cut = "LuaJIT's traces have no unwind data, but its interpreter has: "
                              "run luajit with -joff"},
        "@(luajit*|libluajit*.so*)"},
};

}  // namespace

const JitRuntime& runtime_in_file(std::string_view path) {
    const std::string name(base_name(path));
    const auto* const found = std::ranges::find_if(known_runtimes, [&](const KnownRuntime& runtime) {
        return fnmatch(runtime.files, name.c_str(), FNM_EXTMATCH) == 0;
    });
    return found != known_runtimes.end() ? *found : other_runtime;
}

bool holds_generated_code(std::string_view path) {
    return std::ranges::any_of(known_runtimes, [&](const KnownRuntime& runtime) {
        return !runtime.code_memfd.empty() && path.starts_with(runtime.code_memfd);
    });
}

const JitRuntime& runtime_named(std::string_view name) {
    const auto* const found = std::ranges::find(known_runtimes, name, &JitRuntime::name);
    return found != known_runtimes.end() ? *found : other_runtime;
}

}  // namespace op
