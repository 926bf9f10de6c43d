#include "engine/cli/commands/commands.h"
#include "engine/cli/request.h"

static ExitStatus cancel(Invocation *call)
{
    return request_submit(call, "cancel");
}

const Command command_cancel = {
    .name = "cancel",
    .operands = "DAG [TABLE or TASK]...",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .summary = "stop a night, or what is named",
    .details = "What is running is stopped, and what follows from it is blocked. Whatever is\n"
               "published stays so. `retry` takes the work up again.",
    .options = (const Option[]){DATE_OPTION, REASON_OPTION, {0}},
    .run = cancel,
};
