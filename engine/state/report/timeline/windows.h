/* The times during a run at which its links have another rate than their own. */
#pragma once

#include "engine/state/report/timeline/course.h"

typedef struct {
    const DagLink *link;
    int64_t bytes_per_second;
    Period period;
} RateWindow;

/* By link, then by time. Those of one link do not overlap. */
typedef struct {
    RateWindow *items;
    size_t count;
} RateWindows;

RateWindows windows_of_course(const RunCourse *course);

/* A new array, as the API gives it. */
json_t *windows_list(const RateWindows *windows);
