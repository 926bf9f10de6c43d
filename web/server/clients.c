#include "web/server/clients.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/memory.h"

typedef struct Client {
    int fd;
    bool is_queued;
    TAILQ_ENTRY(Client) siblings;
} Client;

void clients_init(Clients *clients)
{
    TAILQ_INIT(&clients->queue);
    clients->count = 0;
}

static void enqueue(Clients *clients, Client *client)
{
    TAILQ_INSERT_TAIL(&clients->queue, client, siblings);
    client->is_queued = true;
    clients->count++;
}

/* False if it has been dropped already. */
static bool dequeue(Clients *clients, Client *client)
{
    if (!client->is_queued)
        return false;
    TAILQ_REMOVE(&clients->queue, client, siblings);
    client->is_queued = false;
    clients->count--;
    return true;
}

/* The descriptor is the library's, which closes it on finding that the connection has ended. */
static void drop(Clients *clients, Client *client)
{
    dequeue(clients, client);
    shutdown(client->fd, SHUT_RDWR);
}

static Client *admit(Clients *clients, struct MHD_Connection *connection)
{
    Client *client = memory_new(1, sizeof *client);

    if (clients->count == MOST_CLIENTS)
        drop(clients, TAILQ_FIRST(&clients->queue));
    client->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    enqueue(clients, client);
    return client;
}

void clients_on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                           enum MHD_ConnectionNotificationCode event)
{
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *socket_context = admit(context, connection);
    } else {
        dequeue(context, *socket_context);
        free(*socket_context);
    }
}

void clients_note_request(Clients *clients, struct MHD_Connection *connection)
{
    Client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    if (dequeue(clients, client))
        enqueue(clients, client);
}
