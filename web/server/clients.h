/* Keeps room for a new client, however many others are idle or slow, and whatever their address.
 * Only the server's thread may use it. */
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

/* The library accepts nobody at its limit, and a dropped connection counts until it has noticed. */
enum { MOST_CLIENTS = 512, CONNECTION_LIMIT = MOST_CLIENTS + 64 };

typedef struct {
    TAILQ_HEAD(, Client) queue; /* The first has gone longest without making a request. */
    size_t count;
} Clients;

void clients_init(Clients *clients);

/* For MHD_OPTION_NOTIFY_CONNECTION. A client beyond MOST_CLIENTS displaces the first in the queue.
 */
void clients_on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                           enum MHD_ConnectionNotificationCode event);

/* Moves a client that has sent a whole request to the end of the queue. */
void clients_note_request(Clients *clients, struct MHD_Connection *connection);
