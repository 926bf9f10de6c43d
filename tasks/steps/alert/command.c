#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/document.h"
#include "base/secret.h"
#include "base/text.h"
#include "tasks/steps/alert/methods.h"

enum { MOST_OUTPUT_READ = 64 * KIB, LAST_LINE_BYTES = 300 };

static const char *script_of(Arena *arena, const char *command)
{
    SCOPED(buffer_release) Buffer script = {0};

    /* A variable that holds the whole command may hold pipes and quotes too. */
    if (text_starts_with(command, "${") && !command[strcspn(command, "}") + 1])
        return arena_printf(arena, "eval \"%s\"", command);
    for (const char *at = command; *at; at++) {
        if (!text_starts_with(at, "$${"))
            buffer_add_char(&script, *at);
    }
    return arena_copy(arena, buffer_text(&script));
}

/* The message's variables, and all of ours but the DAG file's secrets. */
static char **environment_of(Arena *arena, const json_t *message)
{
    static const char *const fields[][2] = {
        {"NIGHTJAR_EVENT", "event"},     {"NIGHTJAR_DAG", "dag"},
        {"NIGHTJAR_DATE", "date"},       {"NIGHTJAR_ALERT_TITLE", "title"},
        {"NIGHTJAR_ALERT_TEXT", "text"},
    };
    size_t inherited = 0;
    size_t count = 0;

    while (environ[inherited])
        inherited++;

    char **variables = arena_new(arena, inherited + COUNT_OF(fields) + 1, sizeof(char *));

    for (size_t i = 0; i < inherited; i++) {
        if (!text_starts_with(environ[i], "NIGHTJAR_SECRET_"))
            variables[count++] = environ[i];
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        variables[count++] =
            arena_printf(arena, "%s=%s", fields[i][0], document_text(message, fields[i][1], ""));
    return variables;
}

static bool run_script(const char *script, char **variables, int input, int output, int *status,
                       Error *err)
{
    char *const words[] = {"/bin/sh", "-c", (char *)script, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t signals;
    pid_t child;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    int problem = posix_spawn(&child, words[0], &files, &attributes, words, variables);

    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = problem;
    return (problem == 0 && TEMP_FAILURE_RETRY(waitpid(child, status, 0)) == child) ||
           error_from_errno(err, "running the command");
}

/* Masked before it is cut short, so that no half of a secret is left. */
static bool report_failure(Arena *arena, int status, int output, Error *err)
{
    SCOPED(buffer_release) Buffer said = {0};
    char *tail = arena_new(arena, MOST_OUTPUT_READ + 1, 1);
    off_t end = lseek(output, 0, SEEK_END);

    if (pread(output, tail, MOST_OUTPUT_READ, MAX(end - MOST_OUTPUT_READ, 0)) > 0)
        secret_mask(&said, tail);
    while (said.size > 0 && said.bytes[said.size - 1] == '\n')
        said.size--;

    const char *text = buffer_text(&said);
    const char *line_break = strrchr(text, '\n');

    return error_set(err, ERROR_TRANSIENT, "the command %s %d%s%.*s",
                     WIFEXITED(status) ? "exited with status" : "was killed by signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                     said.size ? ": " : "", LAST_LINE_BYTES, line_break ? line_break + 1 : text);
}

bool alert_by_command(Job *job, const char *command, const json_t *message, Error *err)
{
    Arena *arena = &job->arena;
    SCOPED(file_release) int input = memfd_create("alert", MFD_CLOEXEC);
    SCOPED(file_release) int output = memfd_create("output", MFD_CLOEXEC);
    int status = 0;

    if (input < 0 || output < 0 || json_dumpfd(message, input, 0) != 0 ||
        write(input, "\n", 1) != 1 || lseek(input, 0, SEEK_SET) != 0)
        return error_from_errno(err, "preparing the command's input");
    return run_script(script_of(arena, command), environment_of(arena, message), input, output,
                      &status, err) &&
           (status == 0 || report_failure(arena, status, output, err));
}
