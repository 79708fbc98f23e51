#include "daemon/waits/wait_reason.h"

#include <sys/stat.h>
#include <sys/syscall.h>

namespace op {
namespace {

WaitReason reason_of_file(unsigned mode) {
    if (S_ISSOCK(mode)) {
        return WaitReason::network;
    }
    if (S_ISFIFO(mode)) {
        return WaitReason::pipe;
    }
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ? WaitReason::disk : WaitReason::other;
}

WaitReason reason_of_call(const opkin_wait& wait) {
    switch (wait.system_call) {
        case __NR_futex:
        case __NR_futex_waitv:
        case __NR_flock:
        case __NR_fcntl:
        case __NR_semop:
        case __NR_semtimedop:
            return WaitReason::lock;
        case __NR_nanosleep:
        case __NR_clock_nanosleep:
            return WaitReason::sleep;
        case __NR_fsync:
        case __NR_fdatasync:
        case __NR_sync:
        case __NR_syncfs:
        case __NR_sync_file_range:
        case __NR_msync:
        case __NR_io_getevents:
        case __NR_io_pgetevents:
            return WaitReason::disk;
        case __NR_accept:
        case __NR_accept4:
        case __NR_connect:
        case __NR_recvfrom:
        case __NR_recvmsg:
        case __NR_recvmmsg:
        case __NR_sendto:
        case __NR_sendmsg:
        case __NR_sendmmsg:
            return WaitReason::network;
        case __NR_wait4:
        case __NR_waitid:
        case __NR_clone:
        case __NR_clone3:
            return WaitReason::child;
#ifdef __x86_64__
        case __NR_poll:
        case __NR_select:
#endif
        case __NR_ppoll:
        case __NR_pselect6:
            // With no fds it only sleeps. That is how arm64 has pause().
            return wait.first_argument_is_0 != 0 ? WaitReason::sleep : WaitReason::poll;
        case __NR_epoll_pwait:
        case __NR_epoll_pwait2:
        case __NR_io_uring_enter:
            return WaitReason::poll;
        case __NR_read:
        case __NR_readv:
        case __NR_pread64:
        case __NR_preadv:
        case __NR_preadv2:
        case __NR_write:
        case __NR_writev:
        case __NR_pwrite64:
        case __NR_pwritev:
        case __NR_pwritev2:
        case __NR_getdents64:
        case __NR_sendfile:
        case __NR_splice:
        case __NR_copy_file_range:
            return reason_of_file(wait.file_mode);
#ifdef __x86_64__  // Later architectures have only the newer forms of these.
        case __NR_pause:
            return WaitReason::sleep;
        case __NR_vfork:
            return WaitReason::child;
        case __NR_epoll_wait:
            return WaitReason::poll;
#endif
        default:
            return WaitReason::other;
    }
}

}  // namespace

WaitReason wait_reason_of(const opkin_wait& wait) {
    if ((wait.flags & OPKIN_WAIT_STOPPED) != 0) {
        return WaitReason::other;
    }
    if (wait.user_abi != OPKIN_ABI_NONE && wait.system_call == OPKIN_NO_SYSTEM_CALL) {
        return WaitReason::page_fault;
    }
    // A 32-bit program's calls have other numbers.
    const WaitReason reason = wait.user_abi == OPKIN_ABI_64 ? reason_of_call(wait) : WaitReason::other;
    return (wait.flags & OPKIN_WAIT_FOR_IO) != 0 ? WaitReason::disk : reason;
}

}  // namespace op
