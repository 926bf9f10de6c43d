#include "tasks/postgres/locks.h"

#include "base/memory.h"

/* Describes the first few of `holder (pid)`. Without pg_read_all_stats, a session of another role
 * shows only its role and its application. */
#define DESCRIBE_HOLDERS                                                                           \
    "SELECT string_agg(description, ' and ')"                                                      \
    "  FROM (SELECT CASE WHEN coalesce(pid, 0) = 0 THEN 'a prepared transaction'"                  \
    "                    ELSE 'process ' || pid || ' (' || concat_ws(', ',"                        \
    "                         coalesce('role ' || usename, backend_type, 'the server''s own'),"    \
    "                         'application ' || nullif(application_name, ''),"                     \
    "                         'from ' || host(client_addr),"                                       \
    "                         state,"                                                              \
    "                         'since ' || date_trunc('second', xact_start)) || ')'"                \
    "               END AS description"                                                            \
    "          FROM holder LEFT JOIN pg_stat_activity USING (pid)"                                 \
    "         ORDER BY xact_start, pid"                                                            \
    "         LIMIT 3) AS first"

/* Whoever is only ahead in the queue is skipped, for the session that it waits for in turn. */
static const char activity[] =
    "SELECT wait_event_type = 'Client',"
    "       CASE wait_event_type WHEN 'Lock' THEN ("
    "           WITH RECURSIVE"
    "               chain (pid) AS (SELECT unnest(pg_blocking_pids(waiter.pid))"
    "                               UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain),"
    "               holder AS (SELECT pid FROM chain WHERE pg_blocking_pids(pid) = '{}')"
    "           SELECT 'waiting for a lock'"
    "                  || coalesce((SELECT ' on ' || min(CAST(CAST(relation AS regclass) AS text))"
    "                                 FROM pg_locks"
    "                                WHERE pid = waiter.pid"
    "                                  AND (NOT granted OR locktype = 'tuple')), '')"
    "                  || ', held by ' || (" DESCRIBE_HOLDERS "))"
    "       END"
    "  FROM pg_stat_activity AS waiter"
    " WHERE %s";

static const char lock_holders[] =
    "WITH RECURSIVE"
    "    family (relation) AS (SELECT CAST(to_regclass(%s) AS oid)"
    "                          UNION SELECT inhrelid"
    "                                  FROM pg_inherits JOIN family ON inhparent = relation),"
    "    holder AS (SELECT DISTINCT pid"
    "                 FROM pg_locks JOIN family USING (relation)"
    "                 JOIN pg_database AS d ON d.oid = database AND datname = current_database()"
    "                WHERE granted) " DESCRIBE_HOLDERS;

char *postgres_activity_query(const char *backend)
{
    return memory_printf(activity, backend);
}

char *postgres_lock_holders_query(const char *table)
{
    return memory_printf(lock_holders, table);
}
