/* Queries that say who holds a lock. Their answers are sentences for progress_wait, and never
 * include another session's statement, which may hold values. The caller frees the query. */
#pragma once

enum { ACTIVITY_WAITS_FOR_CLIENT, ACTIVITY_LOCK };

/* `backend` is a condition on pg_stat_activity. Gives no row if that finds nobody, and otherwise
 * whether it is waiting for its client, and NULL or the lock that it is waiting for. */
char *postgres_activity_query(const char *backend);

/* Who has a lock on a table or on its partitions: one value, NULL if nobody has. `table` is a
 * qualified name as an SQL string. */
char *postgres_lock_holders_query(const char *table);
