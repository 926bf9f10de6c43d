/* One of Slurm's commands, run without waiting: a busy controller must not hold up the engine. */
#pragma once

#include <sys/types.h>

#include "engine/process/loop.h"

/* `output` is all that the command printed; the listener may cut it up, but not keep it. */
typedef void ClientListener(void *context, bool has_succeeded, char *output);

/* Set the first three members and zero the rest. It must stay in place while it is busy. */
typedef struct {
    Loop *loop;
    ClientListener *done;
    void *context;

    pid_t pid;
    Watch exit;
    int output;
} Client;

bool client_start(Client *client, const char *const *command, const char *const *variables,
                  Error *err);

bool client_is_busy(const Client *client);

/* Lets the command go on unheard. */
void client_abandon(Client *client);
