/* How retry, skip and cancel reach a run: through its engine if it has one, or else by being
 * one. */
#pragma once

#include "engine/cli/foreground.h"
#include "engine/cli/selection.h"

/* Fills in who is asking, --reason, --from, --accept, and the operands after the first as targets.
 * Release `out` either way. Any failure calls for EXIT_USAGE. */
bool request_from_options(Invocation *call, const char *verb, Request *out, Error *err);

/* Reads an option that names a step; `*is_given` is false if it is absent. */
bool request_read_step(const Invocation *call, const char *option, bool *is_given, Step *out,
                       Error *err);

/* Has the command's request carried out on the selected run, and prints the answer. */
ExitStatus request_submit(Invocation *call, const char *verb);

/* The selected run's record; an ERROR_MISSING that says what to do if there is none. */
bool request_find_run(State *state, const Dag *dag, const RunStart *start, RunRecord *out,
                      Error *err);
