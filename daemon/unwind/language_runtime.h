// The interface behind which each runtime, such as CPython or HotSpot, names its own frames.
//
// One that generates code takes over the walk in that code. An interpreter adds its frames afterwards.
#pragma once

#include "daemon/host/host.h"
#include "daemon/unwind/frame_cursor.h"
#include "daemon/unwind/user_frame.h"

namespace op {

/// One runtime in one process, and in those forked from it. Frames are innermost first.
class LanguageRuntime {
public:
    LanguageRuntime() = default;
    LanguageRuntime(const LanguageRuntime&) = delete;
    LanguageRuntime& operator=(const LanguageRuntime&) = delete;
    virtual ~LanguageRuntime() = default;

    /// Whether it made the code at an address in anonymous memory. Only then are the next two called.
    [[nodiscard]] virtual bool has_generated(const Sample& /*sample*/, RuntimeAddress /*address*/) {
        return false;
    }

    /// Adds the functions that are running in `native`, by its address alone. There is at least one.
    virtual void name(const Sample& /*sample*/, const UserFrame& /*native*/,
                      std::vector<UserFrame>& /*frames*/) {}

    /// The same with the stack, and then moves the cursor on to their caller.
    virtual Failure step(const Sample& /*sample*/, const UserFrame& /*native*/, FrameCursor& /*cursor*/,
                         std::vector<UserFrame>& /*frames*/) {
        return Counter::truncated_no_unwind_data;
    }

    /// After a walk: puts interpreted frames among the native ones.
    virtual void interleave(const Sample& /*sample*/, std::vector<UserFrame>& /*frames*/, WalkEnd& /*end*/) {}
};

/// Recognises one kind of runtime.
class RuntimeFinder {
public:
    RuntimeFinder() = default;
    RuntimeFinder(const RuntimeFinder&) = delete;
    RuntimeFinder& operator=(const RuntimeFinder&) = delete;
    virtual ~RuntimeFinder() = default;

    /// Null unless `mapping` has its code. It is asked of every mapping, so it goes first by the file's name.
    /// `is_program` says to look inside the file whatever that is, as a program may have a runtime built in.
    [[nodiscard]] virtual std::shared_ptr<LanguageRuntime> attach(TaskRef task, const Mapping& mapping,
                                                                  bool is_program) = 0;

    /// Adds what reports should know of an image that has its first sample.
    virtual void describe(const ImageRef& /*image*/, ImageInfo& /*info*/) {}

    /// Takes its own records out of each batch as that arrives.
    virtual void accept(RecordBatch& /*batch*/) {}
};

}  // namespace op
