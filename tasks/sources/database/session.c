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
} Vigil;

static void *pulse_until_answered(void *argument)
{
    Vigil *vigil = argument;
    struct timespec until;

    do {
        progress_pulse();
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
    } while (sem_timedwait(&vigil->answered, &until) != 0);
    return NULL;
}

static void vigil_end(Vigil *vigil)
{
    if (!vigil->is_pulsing)
        return;
    vigil->is_pulsing = false;
    sem_post(&vigil->answered);
    pthread_join(vigil->thread, NULL);
    sem_destroy(&vigil->answered);
}

static bool vigil_put(RowSink *sink, const Value *row, Error *err)
{
    Vigil *vigil = (Vigil *)sink;

    vigil_end(vigil);
    return vigil->into->put(vigil->into, row, err);
}

bool session_read(Session *session, const char *sql, size_t width, RowSink *into, Error *err)
{
    SCOPED(vigil_end) Vigil vigil = {.sink.put = vigil_put, .into = into};

    sem_init(&vigil.answered, 0, 0);
    vigil.is_pulsing = pthread_create(&vigil.thread, NULL, pulse_until_answered, &vigil) == 0;
    return session->driver->read(session, sql, width, &vigil.sink, err);
}

typedef struct {
    RowSink sink;
    size_t width;
    Arena *arena;
    Answer *answer;
} Collector;

static bool collect(RowSink *sink, const Value *row, Error *err)
{
    Collector *collector = (Collector *)sink;
    Answer *answer = collector->answer;

    (void)err;
    answer->values = arena_extend(collector->arena, answer->values, answer->row_count,
                                  collector->width * sizeof *answer->values);

    const char **values = answer->values + answer->row_count++ * collector->width;

    for (size_t i = 0; i < collector->width; i++)
        values[i] =
            row[i].bytes ? arena_copy_bytes(collector->arena, row[i].bytes, row[i].size) : NULL;
    return true;
}

bool session_ask(Session *session, const char *sql, size_t width, Arena *arena, Answer *out,
                 Error *err)
{
    Collector collector = {{collect}, width, arena, out};

    *out = (Answer){0};
    return session_read(session, sql, width, &collector.sink, err);
}

bool session_ask_value(Session *session, const char *sql, Arena *arena, const char **out,
                       Error *err)
{
    Answer answer;

    if (!session_ask(session, sql, 1, arena, &answer, err))
        return false;
    *out = answer.row_count > 0 ? answer.values[0] : NULL;
    return true;
}
