#include "tests/unit/unit.h"

#include <pthread.h>
#include <sched.h>

#include "tasks/parallel.h"

enum { THREADS = 4 };

typedef struct {
    pthread_barrier_t all_started;
    pthread_t threads[THREADS];
} Calls;

static bool wait_for_the_others(void *context, size_t index, Error *err)
{
    Calls *calls = context;

    (void)err;
    calls->threads[index] = pthread_self();
    pthread_barrier_wait(&calls->all_started);
    return true;
}

TEST(the_calls_run_at_once_and_the_first_on_this_thread)
{
    Calls calls = {0};
    Error err;

    pthread_barrier_init(&calls.all_started, NULL, THREADS);
    assert_true(parallel_run(THREADS, wait_for_the_others, &calls, NULL, &err));
    pthread_barrier_destroy(&calls.all_started);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_equal(calls.threads[i], pthread_self()) != 0, i == 0);
}

static bool fail_after_the_last(void *context, size_t index, Error *err)
{
    atomic_bool *failed = context;

    while (index < THREADS - 1 && !*failed)
        sched_yield();
    return error_set(err, ERROR_DATA, "call %zu", index + 1);
}

TEST(the_first_failure_is_reported_and_tells_the_others)
{
    atomic_bool failed = false;
    Error err;

    assert_false(parallel_run(THREADS, fail_after_the_last, &failed, &failed, &err));
    assert_string_equal(err.message, "call 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calls_run_at_once_and_the_first_on_this_thread),
        cmocka_unit_test(the_first_failure_is_reported_and_tells_the_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
