#include "daemon/runtimes/jvm/vm_code.h"

namespace op {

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

void VmCode::name(const Sample& sample, const CodeBlob* blob, std::uint64_t address, Position position,
                  const UserFrame& native, std::vector<UserFrame>& frames) {
    if (blob == nullptr || blob->kind != CodeBlob::Kind::compiled) {
        frames.push_back(native.running(blob != nullptr ? blob->function : unknown_));
        return;
    }
    scopes_.clear();
    if (position != Position::outside_frame) {
        blob->scopes_at(address, position == Position::returned_to, layout(), scopes_);
    }
    if (scopes_.empty()) {
        scopes_.push_back({0, address < blob->frame_complete ? 0 : UINT32_MAX});
    }
    for (const JavaScope& scope : scopes_) {
        std::shared_ptr<const JavaMethod>& method = blob->methods[scope.method];
        method = method ? method : method_at(sample, blob->metadata[scope.method]);
        frames.push_back(method ? native.running(method->function, method->line_of(scope.bytecode_index))
                                : native.running(unknown_));
    }
}

}  // namespace op
