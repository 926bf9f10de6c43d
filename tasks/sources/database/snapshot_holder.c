#include "tasks/sources/database/snapshot_holder.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crash_point.h"
#include "base/document.h"
#include "base/log.h"
#include "base/text.h"
#include "tasks/actions.h"
#include "tasks/sources/database/connect.h"
#include "tasks/sources/database/snapshot.h"
#include "tasks/sources/database/snapshot_record.h"

enum { POLL_EVERY_MS = 200, TOUCH_EVERY_MS = 10 * SECOND_MS };
enum { SNAPSHOT_ID_LIMIT = 128 };

/* The engine is named in the spec, because an extract that has outlived it has another parent. */
static bool write_spec(Job *job, const Connection *connection, const char *folder, Error *err)
{
    int64_t idle_ms = job->table->extract.snapshot_idle_ms;
    int engine = (int)document_integer(job->spec.arguments, "engine", 0);
    SCOPED(document_release)
    json_t *arguments = json_pack("{s:s, s:I, s:i}", "connection", connection->name, "idle_ms",
                                  (json_int_t)idle_ms, "engine", engine);
    AttemptSpec spec = job->spec;

    spec.action = "hold-snapshot";
    spec.arguments = arguments;
    return folder_create(folder, err) && attempt_spec_write(folder, &spec, err);
}

/* In a session of its own and with none of our descriptors, so that it is no part of this attempt:
 * it neither dies with our process group nor holds the attempt's lock. */
static bool spawn(const char *folder, const char *log, int answer_fd, pid_t *pid, Error *err)
{
    char *const arguments[] = {"nightjar-task", (char *)folder, NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, answer_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log, O_WRONLY | O_CREAT, FILE_MODE);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

    int failure = posix_spawn(pid, "/proc/self/exe", &files, &attributes, arguments, environ);

    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return !failure || error_set(err, ERROR_TRANSIENT, "cannot start: %s", strerror(failure));
}

static bool report_failure(pid_t pid, const char *folder, Error *err)
{
    SCOPED(attempt_result_release) AttemptResult result = {0};

    waitpid(pid, NULL, 0);
    if (attempt_result_read(folder, &result, err))
        *err = result.error;
    return false;
}

static bool start(Job *job, const Connection *connection, const char *folder,
                  const char **snapshot_id, Error *err)
{
    const char *log = arena_printf(&job->arena, "%s/log", folder);
    char name[SNAPSHOT_ID_LIMIT];
    int ends[2];
    pid_t pid;

    if (!write_spec(job, connection, folder, err))
        return false;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(err, "making a pipe");

    SCOPED(file_release) int answer_fd = ends[0];
    bool started = spawn(folder, log, ends[1], &pid, err);

    close(ends[1]);
    if (!started)
        return false;

    ssize_t size = TEMP_FAILURE_RETRY(read(answer_fd, name, sizeof name));

    if (size <= 0)
        return report_failure(pid, folder, err);
    *snapshot_id = arena_copy_bytes(&job->arena, name, (size_t)size);
    log_info("process %d holds snapshot %s; its log is %s", (int)pid, *snapshot_id, log);
    return true;
}

bool snapshot_holder_start(Job *job, const Connection *connection, const char *snapshot_folder,
                           const char **snapshot_id, Error *err)
{
    const char *folder =
        arena_printf(&job->arena, "%s/%s", snapshot_folder, path_name(job->folder));

    return start(job, connection, folder, snapshot_id, err) ||
           error_prefix(err, "holding the snapshot");
}

static bool is_awaited(const char *folder, const char *snapshot_id)
{
    SCOPED(snapshot_record_release) SnapshotRecord record = {.lock_fd = -1};
    Error err;

    return snapshot_record_open(&record, folder, &err) &&
           text_equal(snapshot_record_id(&record), snapshot_id) &&
           snapshot_record_is_awaited(&record);
}

/* Returns why it stopped. */
static const char *hold(Job *job, Session *session, const char *snapshot_id, Error *err)
{
    const char *folder = path_folder(&job->arena, job->folder);
    int64_t idle_ms = document_integer(job->spec.arguments, "idle_ms", 0);
    pid_t engine = (pid_t)document_integer(job->spec.arguments, "engine", 0);
    int64_t used_ms = clock_steady_ms();
    int64_t touched_ms = used_ms;

    for (; is_awaited(folder, snapshot_id); clock_sleep_ms(POLL_EVERY_MS)) {
        int64_t now_ms = clock_steady_ms();

        if (snapshot_is_being_read(folder))
            used_ms = now_ms;
        else if (getpgid(engine) < 0)
            return "the engine has exited";
        else if (now_ms - used_ms > idle_ms)
            return "no table has been reading for extract.snapshot_idle";

        /* Servers and firewalls end a session that says nothing. */
        if (now_ms - touched_ms > TOUCH_EVERY_MS) {
            touched_ms = now_ms;
            if (!session_execute(session, "SELECT 1", err))
                return err->message;
        }
    }
    return "no table is waiting for it";
}

bool action_hold_snapshot(Job *job, Error *err)
{
    const char *name = document_text(job->spec.arguments, "connection", NULL);
    SCOPED(session_release) Session *session = NULL;
    Connection connection;
    const char *snapshot_id;

    crash_points_concern(job->spec.action); /* Its spec names the extract that started it. */
    if (!connection_resolve(job, name, &connection, err) ||
        !session_open(&connection, &session, err) ||
        !snapshot_take(session, &job->arena, &snapshot_id, err) ||
        !file_write(STDOUT_FILENO, snapshot_id, strlen(snapshot_id), "the answer", err))
        return false;
    log_info("releasing snapshot %s: %s", snapshot_id, hold(job, session, snapshot_id, err));
    return true;
}
