/* Who is writing to a SQLite database. */
#pragma once

/* "process 4711 (sqlite3)", or "another process" if the kernel does not say. The caller frees it.
 */
char *sqlite_lock_holder(const char *path);
