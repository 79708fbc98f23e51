#include "daemon/runtimes/jvm/vm_code.h"

#include "daemon/runtimes/jvm/safepoints.h"

namespace op {
namespace {

/// Unless asked for more, the JVM says which methods are inlined only at calls and safepoints. Code between
/// two of those is given the methods that both have, as the next one alone may be of another inlined method.
std::vector<JavaScope> find_scopes(const CodeBlob& blob, std::uint64_t address, const VmLayout& vm) {
    if (const std::uint32_t exact = blob.scope_at(address); exact != 0 || vm.describes_all_code) {
        return blob.decode_scopes(exact != 0 ? exact : blob.scope_after(address), vm);
    }
    const NearSafepoints near = find_near_safepoints(blob, address);
    const std::vector<JavaScope> last = blob.decode_scopes(near.last, vm);
    std::vector<JavaScope> next = blob.decode_scopes(near.next, vm);
    if (next.empty()) {
        return last.empty() ? last : std::vector{last.back()};
    }
    // Where two calls differ, the method that makes them is still the same.
    const auto [in_next, in_last] =
        std::ranges::mismatch(next.rbegin(), next.rend(), last.rbegin(), last.rend());
    const bool shares_method =
        in_next == next.rbegin() ||
        (in_next != next.rend() && in_last != last.rend() && in_next->method == in_last->method);
    next.erase(next.begin(), (shares_method ? in_next + 1 : in_next).base());
    return next;
}

}  // namespace

const CodeBlob* VmCode::blob_at(const Sample& sample, std::uint64_t address) {
    return layout().heap_at(address) != nullptr ? blobs_.find(sample, address).get() : nullptr;
}

const std::shared_ptr<const JavaMethod>& VmCode::method_at(const Sample& sample, std::uint64_t address) {
    const std::shared_ptr<const JavaMethod>& method = methods_.find(sample, address);
    if (method) {
        method->function.owner = owner_;
    }
    return method;
}

void VmCode::name(const Sample& sample, const CodeBlob* blob, std::uint64_t address, const UserFrame& native,
                  std::vector<UserFrame>& frames) {
    if (blob == nullptr || blob->kind != CodeBlob::Kind::compiled) {
        frames.push_back(native.running(blob != nullptr ? blob->function : unknown_));
        return;
    }
    const auto [known, is_new] = blob->known_scopes.try_emplace(address);
    std::vector<JavaScope>& scopes = known->second;
    if (is_new && address >= blob->frame_complete) {
        scopes = find_scopes(*blob, address, layout());
    }
    if (scopes.empty()) {
        scopes.push_back({0, address < blob->frame_complete ? 0 : UINT32_MAX});
    }
    for (const JavaScope& scope : scopes) {
        std::shared_ptr<const JavaMethod>& method = blob->methods[scope.method];
        method = method ? method : method_at(sample, blob->metadata[scope.method]);
        frames.push_back(method ? native.running(method->function, method->line_of(scope.bytecode_index))
                                : native.running(unknown_));
    }
}

}  // namespace op
