#include "tasks/warehouses/snowflake/block.h"

#include <string.h>

#include "base/sensitive.h"
#include "tasks/warehouses/snowflake/statements.h"
#include "tasks/warehouses/sql.h"

/* A statement that is cancelled never reaches the block's handler, and its transaction must not
 * live on with its locks. Left alone, Snowflake would wait twelve hours for somebody else's. */
static const char session_settings[] = "ALTER SESSION SET TRANSACTION_ABORT_ON_ERROR = TRUE;\n"
                                       "ALTER SESSION SET LOCK_TIMEOUT = 3600;\n";

/* An exception's message may hold no double quote, so it stands for the step's own. */
static const char *exception_message(const Plan *plan, size_t step)
{
    return arena_printf(plan->arena, "step %zu of the plan does not hold", step);
}

static void add_declarations(Buffer *block, const Plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->steps[i].kind == PLAN_EXECUTE)
            continue;
        if (block->size == 0)
            buffer_add_text(block, "DECLARE\n");
        buffer_printf(block, "  step_%zu EXCEPTION (-20001, '%s');\n", i,
                      exception_message(plan, i));
    }
}

static void add_step(Buffer *block, const Plan *plan, size_t position)
{
    const PlanStep *step = &plan->steps[position];
    const char *condition = plan_step_condition(plan, step, "SQLROWCOUNT");

    if (step->kind != PLAN_ASSERT)
        buffer_printf(block, "  %s;\n", step->sql);
    if (condition)
        buffer_printf(block,
                      "  IF (NOT COALESCE(%s, FALSE)) THEN\n"
                      "    RAISE step_%zu;\n"
                      "  END IF;\n",
                      condition, position);
}

/* A statement that fails undoes only itself, so the handler undoes the rest. */
static void write_block(Buffer *block, const Plan *plan)
{
    add_declarations(block, plan);
    buffer_add_text(block, "BEGIN\n"
                           "  BEGIN TRANSACTION;\n");
    for (size_t i = 0; i < plan->count; i++)
        add_step(block, plan, i);
    buffer_add_text(block, "  COMMIT;\n"
                           "EXCEPTION\n"
                           "  WHEN OTHER THEN\n"
                           "    ROLLBACK;\n"
                           "    RAISE;\n"
                           "END;\n");
}

/* Dollar quotes keep the block readable in the query history, but have no escapes. */
static const char *quote_block(Warehouse *warehouse, const char *block)
{
    return strstr(block, "$$") ? sql_text(warehouse, block)
                               : sql_format(warehouse, "$$\n%s$$", block);
}

bool snowflake_run_plan(Warehouse *warehouse, const Plan *plan, Error *err)
{
    SCOPED(buffer_release) Buffer block = {0};

    write_block(&block, plan);

    Statement statement = {
        .sql = sql_format(warehouse, "%sEXECUTE IMMEDIATE %s", session_settings,
                          quote_block(warehouse, buffer_text(&block))),
        .is_script = true,
    };
    if (snowflake_run(snowflake_of(warehouse), &statement, err))
        return true;
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->steps[i].failure_message &&
            sensitive_contains(err->message, exception_message(plan, i)))
            return error_set(err, ERROR_TRANSIENT, "%s", plan->steps[i].failure_message);
    }
    return false;
}
