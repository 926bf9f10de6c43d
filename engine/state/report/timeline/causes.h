/* Why a task was not at work at a given time. */
#pragma once

#include "engine/state/report/timeline/slots.h"
#include "engine/state/report/timeline/windows.h"

/* From when a task's own dependencies had passed, or its attempt before had ended, to its next. */
typedef struct {
    size_t task;
    Period period;
    int64_t group_ready_ms; /* When the rest of its publish group was ready, if it has one. */
    int64_t wanted_ms;      /* Until then it had ended, so only a stored wait counts. */
    bool follows_attempt;
} Gap;

typedef struct {
    const RunCourse *course;
    const Slots *slots;
    const RateWindows *windows;
} Evidence;

/* Both give the wait from `at_ms` until its cause may change. Its kind may be WAIT_NONE. */
Wait cause_in_gap(const Evidence *evidence, const Gap *gap, int64_t at_ms);
Wait cause_in_attempt(const Evidence *evidence, size_t task, Period attempt, int64_t at_ms);
