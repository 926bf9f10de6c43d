#include "engine/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

static size_t count_strings(const char *const *strings)
{
    size_t count = 0;

    while (strings && strings[count])
        count++;
    return count;
}

static bool is_overridden(const char *variable, const char *const *overrides)
{
    size_t name_size = strcspn(variable, "=") + 1;

    for (; overrides && *overrides; overrides++) {
        if (strncmp(*overrides, variable, name_size) == 0)
            return true;
    }
    return false;
}

static const char **new_environment(const char *const *overrides)
{
    size_t inherited = count_strings((const char *const *)environ);
    size_t added = count_strings(overrides);
    const char **variables = memory_new(inherited + added + 1, sizeof(char *));
    size_t count = 0;

    for (size_t i = 0; i < added; i++)
        variables[count++] = overrides[i];
    for (size_t i = 0; i < inherited; i++) {
        if (!is_overridden(environ[i], overrides))
            variables[count++] = environ[i];
    }
    return variables;
}

static void arrange_files(posix_spawn_file_actions_t *actions, const ChildSetup *setup)
{
    posix_spawn_file_actions_init(actions);
    if (setup->input_fd)
        posix_spawn_file_actions_adddup2(actions, *setup->input_fd, STDIN_FILENO);
    if (setup->log_fd >= 0)
        posix_spawn_file_actions_adddup2(actions, setup->log_fd, STDERR_FILENO);
    if (!setup->is_foreground)
        posix_spawn_file_actions_adddup2(
            actions, setup->output_fd ? *setup->output_fd : STDERR_FILENO, STDOUT_FILENO);

    /* Close-on-exec comes after posix_spawn has returned. If the engine died just then, the
     * child would still hold its lock, and the next engine would be turned away. */
    if (!setup->is_foreground)
        posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
    if (setup->log_fd >= 0)
        posix_spawn_file_actions_adddup2(actions, STDERR_FILENO, CHILD_LOG_FD);
    if (setup->output_fd)
        posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
    if (!setup->input_fd)
        posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (setup->folder)
        posix_spawn_file_actions_addchdir_np(actions, setup->folder);
}

static void arrange_signals(posix_spawnattr_t *attributes, const ChildSetup *setup)
{
    short flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    sigset_t none;
    sigset_t all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(attributes);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, setup->is_foreground ? flags : flags | POSIX_SPAWN_SETSID);
}

bool child_spawn(const ChildSetup *setup, pid_t *out, Error *err)
{
    SCOPED(memory_release) const char **environment = new_environment(setup->variables);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    arrange_files(&actions, setup);
    arrange_signals(&attributes, setup);

    const char *program = setup->program ? setup->program : setup->command[0];
    int problem = posix_spawnp(out, program, &actions, &attributes, (char *const *)setup->command,
                               (char *const *)environment);

    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = problem;
    return problem == 0 || error_from_errno(err, "starting %s in %s", setup->command[0],
                                            setup->folder ? setup->folder : "this folder");
}

const char *child_task_program(Arena *arena)
{
    char self[PATH_MAX] = "";

    if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        self[0] = '\0';
    return path_resolve(arena, path_folder(arena, self), NIGHTJAR_HELPER);
}

const char *const *child_task_command(Arena *arena, const char *attempt_folder)
{
    const char **command = arena_new(arena, 3, sizeof(char *));

    command[0] = child_task_program(arena);
    command[1] = attempt_folder;
    return command;
}

const char *child_describe_end(Arena *arena, int status)
{
    if (WIFSIGNALED(status))
        return arena_printf(arena, "was killed by signal %d (%s)", WTERMSIG(status),
                            strsignal(WTERMSIG(status)));
    return arena_printf(arena, "exited with status %d", WEXITSTATUS(status));
}
