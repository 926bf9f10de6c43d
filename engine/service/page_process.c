#include "engine/service/page_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/process/child.h"

#define SERVICE_PID_VARIABLE "NIGHTJAR_SERVICE_PID"

enum { FIRST_DELAY_MS = 100, LONGEST_DELAY_MS = 60 * SECOND_MS };
enum { USAGE_STATUS = 2, MOST_OUTPUT_KEPT = 4096 };

struct PageProcess {
    const char *const *arguments;
    const char *listen;
    int input_fd;
    Engine *engine;
    Arena arena;

    pid_t pid;       /* 0 while there is no process. */
    Watch output;    /* Ends when the process does. */
    Buffer printed;  /* Since its announcement, if it has made that. */
    const char *url; /* As first announced. */
    bool is_listening;

    int64_t started_ms;
    int64_t restart_ms;
    int64_t delay_ms;
    char *logged_failure; /* The latest, unless the page has listened since. */
};

static const char **command_of(Arena *arena, const PageProcess *self)
{
    size_t count = 0;

    while (self->arguments[count])
        count++;

    const char **command = arena_new(arena, count + 3, sizeof *command);
    command[0] = program_invocation_name;
    memcpy(command + 1, self->arguments, count * sizeof *command);
    command[count + 1] = arena_printf(arena, "--listen=%s", self->listen);
    return command;
}

static bool spawn(PageProcess *self, Error *err)
{
    SCOPED(arena_release) Arena arena = {0};
    int ends[2];

    self->started_ms = clock_now_ms();
    self->restart_ms = NEVER_MS;
    self->printed.size = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_errno(err, "making a pipe for the status page");

    SCOPED(file_release) int to_service = ends[1];
    const char *variables[] = {arena_printf(&arena, SERVICE_PID_VARIABLE "=%d", getpid()), NULL};
    ChildSetup setup = {
        .program = "/proc/self/exe", /* The running version, even after an upgrade. */
        .command = command_of(&arena, self),
        .variables = variables,
        .log_fd = -1,
        .output_fd = &to_service,
        .input_fd = &self->input_fd,
    };

    self->output.fd = ends[0];
    return child_spawn(&setup, &self->pid, err);
}

/* False at the end of the output. */
static bool read_output(PageProcess *self)
{
    char bytes[MOST_OUTPUT_KEPT];
    ssize_t size = TEMP_FAILURE_RETRY(read(self->output.fd, bytes, sizeof bytes));

    if (size > 0 && self->printed.size < MOST_OUTPUT_KEPT)
        buffer_add(&self->printed, bytes, (size_t)size);
    return size > 0;
}

static void keep_address(PageProcess *self, const char *line)
{
    self->url = arena_copy_bytes(&self->arena, line, strcspn(line, "\n"));

    const char *address = strstr(self->url, "://") + strlen("://");
    self->listen = arena_copy_bytes(&self->arena, address, strcspn(address, "/"));
}

/* True once for each process, when its announcement is whole. */
static bool take_announcement(PageProcess *self)
{
    const char *line = strstr(buffer_text(&self->printed), PAGE_ANNOUNCEMENT "http");

    if (self->is_listening || !line || !strchr(line, '\n'))
        return false;
    if (!self->url)
        keep_address(self, line + strlen(PAGE_ANNOUNCEMENT));
    self->printed.size = 0;
    self->is_listening = true;
    return true;
}

/* Returns the status of waitpid, or 0 if there is no process. */
static int end_process(PageProcess *self, int signal_number)
{
    int status = 0;

    if (self->pid > 0) {
        kill(self->pid, signal_number);
        kill(self->pid, SIGCONT);
        TEMP_FAILURE_RETRY(waitpid(self->pid, &status, 0));
    }
    self->pid = 0;
    self->is_listening = false;
    return status;
}

/* The first line that it printed, which may be empty. */
static const char *complaint_of(Arena *arena, PageProcess *self)
{
    const char *prefix = "nightjar: ";
    const char *text = buffer_text(&self->printed);

    if (text_starts_with(text, prefix))
        text += strlen(prefix);
    return arena_copy_bytes(arena, text, strcspn(text, "\n"));
}

static const char *describe_end(Arena *arena, PageProcess *self, int status)
{
    const char *complaint = complaint_of(arena, self);

    return arena_printf(arena, "the status page %s%s%s", child_describe_end(arena, status),
                        *complaint ? ": " : "", complaint);
}

static void schedule_restart(PageProcess *self, const char *failure)
{
    int64_t now_ms = clock_now_ms();

    if (now_ms - self->started_ms >= LONGEST_DELAY_MS)
        self->delay_ms = FIRST_DELAY_MS;
    self->restart_ms = now_ms + self->delay_ms;
    self->delay_ms = MIN(self->delay_ms * 2, LONGEST_DELAY_MS);
    if (text_equal(failure, self->logged_failure))
        return;
    log_error("%s; it will be started again", failure);
    free(self->logged_failure);
    self->logged_failure = memory_printf("%s", failure);
}

static void on_end(PageProcess *self)
{
    SCOPED(arena_release) Arena arena = {0};
    int status = end_process(self, SIGKILL);

    loop_forget(&self->engine->loop, &self->output);

    /* An init system may stop the service by signalling all of its processes. */
    if (status != 0 || self->engine->phase == ENGINE_WORKING)
        schedule_restart(self, describe_end(&arena, self, status));
}

static void on_output(void *context)
{
    PageProcess *self = context;

    if (!read_output(self)) {
        on_end(self);
    } else if (take_announcement(self)) {
        log_info("the status page is back at %s", self->url);
        free(self->logged_failure);
        self->logged_failure = NULL;
    }
}

static void abandon_start(PageProcess *self, const Error *err)
{
    end_process(self, SIGKILL);
    loop_forget(&self->engine->loop, &self->output);
    schedule_restart(self, err->message);
}

static void act(void *context, int64_t now_ms)
{
    PageProcess *self = context;
    Error err;

    if (now_ms < self->restart_ms)
        return;
    if (!spawn(self, &err) || !loop_watch(&self->engine->loop, &self->output, &err))
        abandon_start(self, &err);
}

static int64_t wake_ms(void *context)
{
    const PageProcess *self = context;

    return self->restart_ms;
}

void page_process_attach(Engine *engine, PageProcess *page)
{
    static const Observer hooks = {.act = act, .wake_ms = wake_ms};
    Error err;

    page->engine = engine;
    engine_observe(engine, &hooks, page);
    if (!loop_watch(&engine->loop, &page->output, &err))
        abandon_start(page, &err);
}

static bool await_announcement(PageProcess *self, Error *err)
{
    while (read_output(self)) {
        if (take_announcement(self))
            return true;
    }

    int status = end_process(self, SIGKILL);
    if (WIFEXITED(status) && WEXITSTATUS(status) == USAGE_STATUS)
        return error_set(err, ERROR_CONFIG, "%s", complaint_of(&self->arena, self));
    return error_set(err, ERROR_TRANSIENT, "%s", describe_end(&self->arena, self, status));
}

static bool keep_input(PageProcess *self, const Buffer *input, Error *err)
{
    const char *name = "the status page's settings";

    self->input_fd = memfd_create("page", MFD_CLOEXEC);
    if (self->input_fd < 0)
        return error_from_errno(err, "keeping %s", name);
    return file_write(self->input_fd, input->bytes, input->size, name, err);
}

bool page_process_start(const PageSetup *setup, PageProcess **out, Error *err)
{
    PageProcess *self = memory_new(1, sizeof *self);

    *self = (PageProcess){
        .arguments = setup->arguments,
        .listen = setup->listen,
        .output = {-1, on_output, self},
        .delay_ms = FIRST_DELAY_MS,
    };
    *out = self;
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the page would leave no exit status. */
    if (!keep_input(self, setup->input, err) || !spawn(self, err) || !await_announcement(self, err))
        return false;
    printf(PAGE_ANNOUNCEMENT "%s\n", self->url);
    fflush(stdout);
    return true;
}

void page_process_release(PageProcess **page)
{
    PageProcess *self = *page;

    if (!self)
        return;
    end_process(self, SIGTERM);
    file_release(&self->output.fd);
    file_release(&self->input_fd);
    buffer_release(&self->printed);
    arena_release(&self->arena);
    free(self->logged_failure);
    free(self);
    *page = NULL;
}

bool page_process_join_service(void)
{
    const char *variable = getenv(SERVICE_PID_VARIABLE);
    int64_t service = 0;

    if (!variable || !text_to_integer(variable, &service))
        return false;
    prctl(PR_SET_NAME, program_invocation_short_name); /* Rather than "exe". */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != service)
        raise(SIGKILL);
    return true;
}
