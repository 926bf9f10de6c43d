#include "engine/process/executors/slurm/client.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "engine/process/child.h"

static void read_output(int fd, Buffer *into)
{
    size_t size = (size_t)MAX(lseek(fd, 0, SEEK_END), 0);
    ssize_t got = pread(fd, buffer_reserve(into, size), size, 0);

    into->size = (size_t)MAX(got, 0);
    while (into->size > 0 && into->bytes[into->size - 1] == '\n')
        into->size--;
    into->bytes[into->size] = '\0';
    text_repair_utf8(into->bytes, into->size);
}

static void exited(void *context)
{
    SCOPED(buffer_release) Buffer output = {0};
    Client *client = context;
    int status = -1;

    waitpid(client->pid, &status, 0);
    read_output(client->output, &output);
    client_abandon(client);
    client->done(client->context, status == 0, output.bytes);
}

bool client_start(Client *client, const char *const *command, const char *const *variables,
                  Error *err)
{
    SCOPED(file_release) int output = memfd_create(command[0], MFD_CLOEXEC);
    ChildSetup setup = {.command = command, .variables = variables, .log_fd = output};
    pid_t pid;

    if (output < 0)
        return error_from_errno(err, "starting %s", command[0]);
    if (!child_spawn(&setup, &pid, err))
        return false;
    client->pid = pid;
    client->exit = (Watch){(int)syscall(SYS_pidfd_open, pid, 0), exited, client};
    client->output = output;
    output = -1;
    if (loop_watch(client->loop, &client->exit, err))
        return true;
    client_abandon(client);
    return false;
}

bool client_is_busy(const Client *client)
{
    return client->pid != 0;
}

void client_abandon(Client *client)
{
    if (!client_is_busy(client))
        return;
    loop_forget(client->loop, &client->exit);
    file_release(&client->output);
    client->pid = 0;
}
