#include "tasks/warehouses/postgres/copy.h"

#include <pthread.h>
#include <unistd.h>

#include "base/crash_point.h"
#include "base/log.h"
#include "tasks/postgres/session.h"
#include "tasks/throttle.h"
#include "tasks/warehouses/postgres/binary.h"
#include "tasks/warehouses/sql.h"
#include "tasks/warehouses/stage_request.h"

/* More than a few only queue for the lock that extends the table. */
enum { USUAL_STREAMS = 4, SEND_SIZE = 128 * KIB };

typedef struct {
    RowSink sink;
    const Connection *connection;
    const StageRequest *request;
    const char *statement;
    atomic_size_t *next_part;
    PGconn *session;
    Buffer unsent;
    pthread_t thread;
    bool failed;
    Error error;
} Stream;

static bool send_unsent(Stream *stream, Error *err)
{
    const char *link = stream->connection->link;

    for (size_t sent = 0; sent < stream->unsent.size;) {
        size_t size = throttle_portion(link, MIN(stream->unsent.size - sent, (size_t)MIB));

        throttle_spend(link, size);
        if (PQputCopyData(stream->session, stream->unsent.bytes + sent, (int)size) != 1)
            return postgres_finish(stream->session, NULL, err) &&
                   postgres_error(stream->session, NULL, err);
        sent += size;
    }
    stream->unsent.size = 0;
    return true;
}

static bool copy_row(RowSink *sink, const Value *row, Error *err)
{
    Stream *stream = (Stream *)sink;

    binary_add_row(&stream->unsent, &stream->request->manifest->schema, row);
    return stream->unsent.size < SEND_SIZE || send_unsent(stream, err);
}

static bool copy_parts(Stream *stream, Error *err)
{
    if (!postgres_execute(stream->session, stream->statement, NULL, err))
        return false;
    binary_add_header(&stream->unsent);
    if (!stage_request_read(stream->request, stream->next_part, &stream->sink, err))
        return false;
    binary_add_trailer(&stream->unsent);
    if (!send_unsent(stream, err))
        return false;
    crash_point("stage.before_commit");
    PQputCopyEnd(stream->session, NULL);
    return postgres_finish(stream->session, NULL, err);
}

static void run_stream(Stream *stream)
{
    stream->failed = !copy_parts(stream, &stream->error);
    buffer_release(&stream->unsent);
}

/* A server that is short of connections only costs time: the other streams take the parts. */
static void *run_extra_stream(void *argument)
{
    Stream *stream = argument;

    if (postgres_connect(stream->connection, &stream->session, &stream->error))
        run_stream(stream);
    else
        log_info("copying over one connection fewer: %s", stream->error.message);
    postgres_release(&stream->session);
    return NULL;
}

static size_t streams_wanted(const StageRequest *request)
{
    size_t usual = MIN((size_t)sysconf(_SC_NPROCESSORS_ONLN), (size_t)USUAL_STREAMS);

    return MIN(request->parallel ? request->parallel : usual,
               MAX(request->manifest->part_count, 1));
}

const char *postgres_copy_statement(Warehouse *warehouse, const TableName *table)
{
    return sql_format(warehouse, "COPY %s FROM STDIN (FORMAT binary)", table->sql);
}

bool postgres_copy_parts(Warehouse *warehouse, PGconn *session, const StageRequest *request,
                         Error *err)
{
    size_t wanted = streams_wanted(request);
    atomic_size_t next_part = 0;
    Stream *streams = arena_new(warehouse->arena, wanted, sizeof(Stream));
    size_t count = 1;

    streams[0] = (Stream){
        .sink.put = copy_row,
        .connection = &warehouse->connection,
        .request = request,
        .statement = postgres_copy_statement(warehouse, &request->table),
        .next_part = &next_part,
    };
    for (; count < wanted; count++) {
        streams[count] = streams[0];
        if (pthread_create(&streams[count].thread, NULL, run_extra_stream, &streams[count]) != 0)
            break;
    }
    streams[0].session = session;
    run_stream(&streams[0]);
    for (size_t i = 1; i < count; i++)
        pthread_join(streams[i].thread, NULL);
    for (size_t i = 0; i < count; i++) {
        if (streams[i].failed) {
            *err = streams[i].error;
            return false;
        }
    }
    return true;
}
