#include "engine/cli/commands/commands.h"
#include "engine/cli/status_page.h"

const Command command_web = {
    .name = "web",
    .operands = "",
    .summary = "serve the status page, without scheduling anything",
    .details = "The page is read-only, and shows every run of the home folder, whichever engine\n"
               "runs it. The same address has the JSON API under /api, /metrics and /healthz.",
    .options = (const Option[]){STATUS_PAGE_OPTIONS, {0}},
    .run = status_page_serve,
};
