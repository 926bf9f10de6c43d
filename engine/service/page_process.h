/* The process that serves a service's status page, so that no client can delay the engine.
 *
 * It is this program, executed afresh: a bare fork would share the engine's locks, its pipes and
 * SQLite's record of what is open. Its first line of output is PAGE_ANNOUNCEMENT and its URL, or
 * else the reason why it cannot start. */
#pragma once

#include "base/buffer.h"
#include "engine/run/core/engine.h"

#define PAGE_ANNOUNCEMENT "Status page: "

typedef struct PageProcess PageProcess;

typedef struct {
    const char *const *arguments; /* NULL-terminated, without --listen; must outlive the process. */
    const char *listen;           /* HOST:PORT. A restart keeps the port that was really bound. */
    const Buffer *input;          /* Its standard input, at every start. */
} PageSetup;

/* Returns once the page is listening, and prints its address. Release `*out` even if this fails. */
bool page_process_start(const PageSetup *setup, PageProcess **out, Error *err);

/* From now on, the engine logs the page's death and starts it again. Release the engine first. */
void page_process_attach(Engine *engine, PageProcess *page);

/* Ends the process and waits for it. */
void page_process_release(PageProcess **page);

/* Whether this process is a service's page. If so, it now ends when the service does. */
bool page_process_join_service(void);
