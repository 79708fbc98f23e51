// Names the code and the methods of one JVM.
#pragma once

#include "daemon/runtimes/jvm/code_blob.h"
#include "daemon/runtimes/jvm/vm_history.h"

namespace op {

/// What it returns lasts until the next sample.
class VmCode {
public:
    /// `owner` is the JVM's user.
    VmCode(Host& host, std::shared_ptr<const VmLayout> layout, std::optional<std::uint32_t> owner)
        : reader_(host, std::move(layout)), owner_(owner) {}
    VmCode(const VmCode&) = delete;
    VmCode& operator=(const VmCode&) = delete;

    [[nodiscard]] const VmLayout& layout() const { return reader_.layout(); }

    /// These are null if unknown.
    const CodeBlob* blob_at(const Sample& sample, std::uint64_t address);
    const std::shared_ptr<const JavaMethod>& method_at(const Sample& sample, std::uint64_t address);

    /// Adds the frames of all that is running at an address of `blob`, which may be null.
    void name(const Sample& sample, const CodeBlob* blob, std::uint64_t address, const UserFrame& native,
              std::vector<UserFrame>& frames);

    /// For a frame whose method cannot be told.
    [[nodiscard]] const RuntimeFunction& unknown() const { return unknown_; }
    /// Through which C++ calls Java.
    [[nodiscard]] const RuntimeFunction& call_stub() const { return call_stub_; }

private:
    VmReader reader_;
    std::optional<std::uint32_t> owner_;
    VmHistory<CodeBlob> blobs_{reader_};
    VmHistory<JavaMethod> methods_{reader_};
    RuntimeFunction call_stub_{.name = "call_stub", .file = "[jvm]", .is_library = true};
    RuntimeFunction unknown_{.file = "[java]",
                             .is_library = true,
                             .hint =
                                 "some Java methods are shown as [unknown]: the JVM had exited, or had freed "
                                 "code or classes, before "
                                 "they could be read"};
};

}  // namespace op
