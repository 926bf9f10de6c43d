/* Whatever parses must start, and looking back from a start must find that start. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/cron.h"

#define ZONE "Europe/London"

/* 2026-10-25 00:30 UTC, half an hour before the clocks go back. */
static const int64_t from_ms = INT64_C(1792888200000);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(arena_release) Arena arena = {0};
    const char *text = arena_copy_bytes(&arena, data, size);
    uint64_t weekdays;
    Cron cron;
    Error err;

    if (cron_parse_weekdays(text, &weekdays, &err) && (weekdays == 0 || weekdays >> 7))
        abort();
    if (!cron_parse(text, &cron, &err))
        return 0;

    RunStart next = cron_next(&cron, ZONE, from_ms);
    RunStart again = cron_latest(&cron, ZONE, next.scheduled_ms);
    if (next.scheduled_ms <= from_ms || again.scheduled_ms != next.scheduled_ms ||
        strcmp(again.id, next.id) != 0)
        abort();
    return 0;
}
