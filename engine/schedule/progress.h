/* Corrects what was expected of a night by what it has achieved so far. */
#pragma once

#include "engine/schedule/workload.h"
#include "nightjar/task_state.h"

/* One task, tonight. */
typedef struct {
    TaskState state;
    int64_t busy_ms;      /* Of the attempt that succeeded or is running. */
    int64_t link_bytes;   /* The same. */
    double share_done;    /* Of a running attempt, or 0 if it cannot tell. */
    int64_t source_bytes; /* These two are its table's, and 0 until that has been extracted. */
    int64_t part_bytes;
    int64_t found_bytes; /* The size of the source, if its table's running extract can tell. */
    int64_t elapsed_ms;  /* Of a running attempt, its waits for a link included. */
} TaskProgress;

/* What is left of each task, for the caller to free. Steps are scaled to the size of tonight's
 * extract, and to the speed at which the same step of other tables has gone. */
Workload *progress_remaining_work(const Dag *dag, const Workload *usual,
                                  const TaskProgress *tonight);

/* A night is at risk once its forecast passes the deadline, and then stays so until the forecast is
 * clear of it by a twentieth of the time left. That keeps a close night from flapping. */
bool progress_is_at_risk(bool was_at_risk, int64_t now_ms, int64_t finish_ms, int64_t deadline_ms);
