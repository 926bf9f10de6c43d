/* What is on record of a run's course, arranged by task. */
#pragma once

#include "engine/dag/dag.h"
#include "engine/state/report/reader.h"
#include "engine/state/waits.h"
#include "nightjar/task_state.h"

typedef struct {
    int64_t from_ms;
    int64_t to_ms;
} Period;

typedef struct {
    Period *items; /* In order of time. */
    size_t count;
} Periods;

void periods_add(Periods *periods, Arena *arena, Period period);

typedef struct {
    TaskState state;
    int64_t finished_ms;
    Period forecast;  /* Zeroed unless the run has an engine, and the task a forecast. */
    Periods attempts; /* One that has not ended lasts until now, or until it was last seen. */
    Wait *waits;      /* In order of time. */
    size_t wait_count;
} TaskCourse;

/* Declare it zeroed and SCOPED(course_release). It lasts no longer than its reader. */
typedef struct {
    Arena *arena;
    Dag *dag;
    TaskCourse *tasks; /* One for each of the DAG's. */
    json_t *attempts;  /* As the API gives them. */
    bool is_live;      /* An engine is working on it. */
    int64_t started_ms;
    int64_t until_ms;   /* Now, or when it ended or was last seen. */
    int64_t horizon_ms; /* The latest of that, its deadlines and its forecast. */
    Periods pauses;     /* Of its DAG. */
    Periods attended;   /* By an engine. Those of format 1 left no record of it, or of waits. */
} RunCourse;

bool course_read(ReportReader *reader, RunCourse *out, Error *err);
void course_release(RunCourse *course);

/* The task's periods of work in turn, and false after the last: its attempts, then what is
 * forecast. A running attempt lasts until its forecast end. */
bool course_work(const TaskCourse *task, size_t position, Period *out);

/* When the last of the tasks that `task` comes after had passed, as of `at_ms`; the run's start if
 * there are none. `with_group` counts the other members of its publish group among them. */
int64_t course_ready_ms(const RunCourse *course, size_t task, int64_t at_ms, bool with_group);

/* Whether `task` comes after `before` only because they are published together. */
bool course_is_group_edge(const RunCourse *course, size_t task, size_t before);
