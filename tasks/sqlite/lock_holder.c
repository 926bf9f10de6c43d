/* F_GETLK would need a descriptor, and closing that would drop this process's own locks on the
 * file. So the kernel's list of locks is read instead. */
#include "tasks/sqlite/lock_holder.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { LINE_SIZE = 256 };

/* A line is like "1: POSIX  ADVISORY  WRITE 4711 08:01:1234 120 120", where 1234 is the inode. */
static long find_writer(const char *path)
{
    struct stat file;
    char line[LINE_SIZE];
    long writer = 0;
    FILE *locks = stat(path, &file) == 0 ? fopen("/proc/locks", "re") : NULL;

    if (!locks)
        return 0;

    SCOPED(memory_release) char *inode = memory_printf(":%llu ", (unsigned long long)file.st_ino);
    while (writer <= 0 && fgets(line, sizeof line, locks)) {
        const char *kind = strstr(line, "WRITE ");
        long pid = kind && strstr(kind, inode) ? strtol(kind + strlen("WRITE "), NULL, 10) : 0;

        writer = pid == getpid() ? 0 : pid;
    }
    fclose(locks);
    return writer;
}

static char *describe_process(long pid)
{
    SCOPED(memory_release) char *path = memory_printf("/proc/%ld/comm", pid);
    FILE *file = fopen(path, "re");
    char name[LINE_SIZE];
    bool has_name = file && fgets(name, sizeof name, file);

    if (file)
        fclose(file);
    if (!has_name)
        return memory_printf("process %ld", pid);
    return memory_printf("process %ld (%.*s)", pid, (int)strcspn(name, "\n"), name);
}

/* In WAL mode the writer's lock is on the shared-memory file. */
char *sqlite_lock_holder(const char *path)
{
    SCOPED(memory_release) char *shared_memory = memory_printf("%s-shm", path);
    long pid = find_writer(shared_memory);

    if (pid <= 0)
        pid = find_writer(path);
    return pid > 0 ? describe_process(pid) : memory_printf("another process");
}
