// Makes a random tree of tasks of every kind. The right answer is the log that it prints:
//
//   start NUMBER CREATOR WAY PID TID       a task began; NUMBER and CREATOR count tasks from 0
//   exec NUMBER ARGUMENT...                it ran this program again
//   end NUMBER NAME exit|signal CODE       its last name, and how it ended
//
// Usage: random_tree SEED COUNT. The seed settles all but the ids and the order of the lines.
//
// Tasks are made by bare clone calls, so that any kind can make any other. They share the C library's
// per-thread state, and must keep to calls that take no lock and allocate nothing.
#define _GNU_SOURCE
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { stack_size = 128 * 1024, most_children = 6 };
enum {
    thread_flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_CHILD_CLEARTID
};

typedef enum {
    by_fork,
    by_vfork,
    by_copying_vfork,
    by_sharing,
    by_sibling,
    by_thread,
    by_spawn,
    way_count
} Way;

static const struct {
    const char* name;
    int flags;
} ways[way_count] = {
    [by_fork] = {"fork", SIGCHLD},
    [by_vfork] = {"vfork", CLONE_VFORK | CLONE_VM | SIGCHLD},
    [by_copying_vfork] = {"copying-vfork", CLONE_VFORK | SIGCHLD},
    [by_sharing] = {"shared-memory", CLONE_VM | SIGCHLD},
    [by_sibling] = {"sibling", CLONE_PARENT | SIGCHLD},
    [by_thread] = {"thread", thread_flags},
    [by_spawn] = {"posix_spawn", 0},
};

typedef struct {
    int number;
    int descendants;  // Those that it has still to make. They take the numbers just after its own.
    int creator;
    Way way;
    bool takes_over;  // A thread that is to exec, and so become its process's only one.
    uint64_t random;
    volatile int is_running;  // The kernel clears this when a thread ends.
} Task;

typedef struct {
    char numbers[5][24];
    char* words[8];
} Command;

static char* program;

static int random_below(Task* task, int limit) {
    task->random = task->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((task->random >> 33) % (unsigned)limit);
}

static bool one_in(Task* task, int odds) {
    return random_below(task, odds) == 0;
}

static _Noreturn void fail(const char* call) {
    perror(call);
    _exit(1);
}

// One write to a line keeps the lines of different tasks apart.
static __attribute__((format(printf, 1, 2))) void log_line(const char* format, ...) {
    char line[512];
    va_list values;
    va_start(values, format);
    const int size = vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (write(STDOUT_FILENO, line, size) != size) {
        fail("write");
    }
}

static void log_start(const Task* task) {
    log_line("start %d %d %s %d %d\n", task->number, task->creator, ways[task->way].name, getpid(), gettid());
}

static void log_end(const Task* task, const char* how, int code) {
    char name[16];
    prctl(PR_GET_NAME, name);
    log_line("end %d %s %s %d\n", task->number, name, how, code);
}

// `stage` is "spawned" for a task that has not logged its start yet, and otherwise "resumed".
static char** command_for(const Task* task, char* stage, Command* command) {
    const uint64_t values[] = {task->number, task->descendants, task->creator, task->way, task->random};
    *command = (Command){.words = {program, stage}};
    for (int i = 0; i < 5; i++) {
        snprintf(command->numbers[i], sizeof command->numbers[i], "%ju", (uintmax_t)values[i]);
        command->words[2 + i] = command->numbers[i];
    }
    return command->words;
}

static _Noreturn void exec_again(const Task* task) {
    Command command;
    execv(program, command_for(task, "resumed", &command));
    fail("execv");
}

static void rename_sometimes(Task* task) {
    if (one_in(task, 3)) {
        char name[16];
        snprintf(name, sizeof name, "name-%d", random_below(task, 1000000));
        prctl(PR_SET_NAME, name);
    }
}

static _Noreturn void live(Task* task, bool is_thread);

static int begin(void* argument) {
    Task* task = argument;
    const bool is_thread = task->way == by_thread;
    log_start(task);
    rename_sometimes(task);
    if (task->takes_over || (!is_thread && one_in(task, 4))) {
        exec_again(task);
    }
    live(task, is_thread);
}

// The child lies above its stack, in memory that is never freed, as it may outlive its creator.
static Task* plan_child(Task* creator, Way way, int descendants) {
    char* stack = mmap(NULL, stack_size + sizeof(Task), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) {
        fail("mmap");
    }
    creator->descendants -= 1 + descendants;
    Task* child = (Task*)(stack + stack_size);
    *child = (Task){.number = creator->number + creator->descendants + 1,
                    .descendants = descendants,
                    .creator = creator->number,
                    .way = way,
                    .random = random_below(creator, INT32_MAX),
                    .is_running = way == by_thread};
    return child;
}

static pid_t start(Task* child) {
    pid_t id = -1;
    if (child->way == by_spawn) {
        Command command;
        posix_spawn(&id, program, NULL, NULL, command_for(child, "spawned", &command), environ);
    } else {
        id = clone(begin, child, ways[child->way].flags, child, NULL, NULL, &child->is_running);
    }
    if (id < 0) {
        fail(ways[child->way].name);
    }
    return id;
}

// Returns once its threads have ended. Most processes are not waited for, and become orphans.
static void make_children(Task* task, int descendants_to_keep) {
    Task* children[most_children];
    int count = 0;
    while (task->descendants > descendants_to_keep) {
        const int left = task->descendants - descendants_to_keep;
        const int share = count == most_children - 1 ? left - 1 : random_below(task, (left + 1) / 2);
        children[count] = plan_child(task, random_below(task, way_count), share);
        const pid_t id = start(children[count++]);
        if (one_in(task, 3)) {
            waitpid(id, NULL, 0);
        }
        rename_sometimes(task);
    }
    for (int i = 0; i < count; i++) {
        while (children[i]->is_running) {
            syscall(SYS_futex, &children[i]->is_running, FUTEX_WAIT, 1, NULL);
        }
    }
}

// The kernel ends the other threads of a process that calls exec, with status 0.
static _Noreturn void hand_over_to_a_thread(Task* task) {
    Task* heir = plan_child(task, by_thread, task->descendants - 1);
    heir->takes_over = true;
    log_end(task, "exit", 0);
    start(heir);
    for (;;) {
        pause();
    }
}

static _Noreturn void live(Task* task, bool is_thread) {
    if (!is_thread && task->descendants > 0 && one_in(task, 8)) {
        make_children(task, (task->descendants + 1) / 2);
        hand_over_to_a_thread(task);
    }
    make_children(task, 0);
    if (is_thread) {
        log_end(task, "exit", 0);
        syscall(SYS_exit, 0);
    }
    if (one_in(task, 5)) {
        const int number = one_in(task, 2) ? SIGKILL : SIGTERM;
        log_end(task, "signal", number);
        kill(getpid(), number);
    }
    const int status = random_below(task, 256);
    log_end(task, "exit", status);
    _exit(status);
}

static _Noreturn void continue_after_exec(char** words) {
    Task task = {.number = atoi(words[2]),
                 .descendants = atoi(words[3]),
                 .creator = atoi(words[4]),
                 .way = atoi(words[5]),
                 .random = strtoull(words[6], NULL, 10)};
    if (strcmp(words[1], "spawned") == 0) {
        log_start(&task);
    }
    log_line("exec %d %s %s %s %s %s %s %s\n", task.number, words[0], words[1], words[2], words[3], words[4],
             words[5], words[6]);
    live(&task, false);
}

int main(int argc, char** argv) {
    program = argv[0];
    if (argc == 7) {
        continue_after_exec(argv);
    }
    if (argc != 3) {
        fputs("Usage: random_tree SEED COUNT\n", stderr);
        return 1;
    }
    // Task 0 stays until the last orphan has ended.
    Task root = {.descendants = atoi(argv[2]) - 1, .creator = -1, .random = strtoull(argv[1], NULL, 10)};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    log_start(&root);
    start(plan_child(&root, by_fork, root.descendants - 1));
    while (waitpid(-1, NULL, __WALL) > 0) {
    }
    log_end(&root, "exit", 0);
    return 0;
}
