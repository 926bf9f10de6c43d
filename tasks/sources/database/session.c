#include "tasks/sources/database/session.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "tasks/progress.h"

bool session_execute(Session *session, const char *sql, Error *err)
{
    return session->driver->execute(session, sql, err);
}

ColumnType session_decimal(int64_t precision, int64_t scale)
{
    if (precision < 1 || precision > DECIMAL_MAX_PRECISION || scale < 0 || scale > precision)
        return (ColumnType){.kind = TYPE_DECIMAL};
    return (ColumnType){TYPE_DECIMAL, (int)precision, (int)scale};
}

bool session_columns_changed(Error *err)
{
    return error_set(err, ERROR_TRANSIENT, "the table's columns changed while it was being read");
}

void session_release(Session **session)
{
    if (*session)
        (*session)->driver->close(*session);
    *session = NULL;
}

/* A server may count or sort for a long time before its first row, and drivers block meanwhile. */
typedef struct {
    RowSink sink;
    RowSink *into;
    bool is_pulsing;
    pthread_t thread;
    sem_t answered;
} Heartbeat;

static void *pulse_until_answered(void *argument)
{
    Heartbeat *heartbeat = argument;
    struct timespec until;

    do {
        progress_pulse();
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
    } while (sem_timedwait(&heartbeat->answered, &until) != 0);
    return NULL;
}

static void heartbeat_end(Heartbeat *heartbeat)
{
    if (!heartbeat->is_pulsing)
        return;
    heartbeat->is_pulsing = false;
    sem_post(&heartbeat->answered);
    pthread_join(heartbeat->thread, NULL);
    sem_destroy(&heartbeat->answered);
}

static bool heartbeat_put(RowSink *sink, const Value *row, Error *err)
{
    Heartbeat *heartbeat = (Heartbeat *)sink;

    heartbeat_end(heartbeat);
    return heartbeat->into->put(heartbeat->into, row, err);
}

bool session_read(Session *session, const char *sql, size_t width, RowSink *into, Error *err)
{
    SCOPED(heartbeat_end) Heartbeat heartbeat = {.sink.put = heartbeat_put, .into = into};

    sem_init(&heartbeat.answered, 0, 0);
    heartbeat.is_pulsing =
        pthread_create(&heartbeat.thread, NULL, pulse_until_answered, &heartbeat) == 0;
    return session->driver->read(session, sql, width, &heartbeat.sink, err);
}

typedef struct {
    RowSink sink;
    size_t width;
    Arena *arena;
    QueryResult *result;
} Collector;

static bool collect(RowSink *sink, const Value *row, Error *err)
{
    Collector *collector = (Collector *)sink;
    QueryResult *result = collector->result;

    (void)err;
    result->values = arena_extend(collector->arena, result->values, result->row_count,
                                  collector->width * sizeof *result->values);

    const char **values = result->values + result->row_count++ * collector->width;

    for (size_t i = 0; i < collector->width; i++)
        values[i] =
            row[i].bytes ? arena_copy_bytes(collector->arena, row[i].bytes, row[i].size) : NULL;
    return true;
}

bool session_query(Session *session, const char *sql, size_t width, Arena *arena, QueryResult *out,
                   Error *err)
{
    Collector collector = {{collect}, width, arena, out};

    *out = (QueryResult){0};
    return session_read(session, sql, width, &collector.sink, err);
}

bool session_query_value(Session *session, const char *sql, Arena *arena, const char **out,
                         Error *err)
{
    QueryResult result;

    if (!session_query(session, sql, 1, arena, &result, err))
        return false;
    *out = result.row_count > 0 ? result.values[0] : NULL;
    return true;
}
