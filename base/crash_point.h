/* A crash point names a gap between an outside effect and its record, so that a test can die there.
 * Release builds have none.
 *
 * NIGHTJAR_CRASH_AT     names, with commas between them: a process kills itself on reaching one
 * NIGHTJAR_CRASH_ONCE   a file: only the process that manages to create it dies
 * NIGHTJAR_CRASH_EACH   a folder: the same, but with a file NAME@SUBJECT in it for each point and
 *                       subject, so that every task dies once at every point that it reaches
 * NIGHTJAR_CRASH_RECORD a folder, in which a dying process leaves a file named after the point */
#pragma once

#ifdef NIGHTJAR_CRASH_POINTS
void crash_point(const char *name);

/* Says which task or action the process is dealing with from now on. For its main thread only. */
void crash_points_concern(const char *subject);
#else
#define crash_point(name) ((void)0)
#define crash_points_concern(subject) ((void)0)
#endif
