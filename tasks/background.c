#include "tasks/background.h"

static void *run(void *argument)
{
    Background *background = argument;

    if (!background->work(background->context, &background->error))
        background->has_failed = true;
    return NULL;
}

bool background_start(Background *background, BackgroundWork *work, void *context, Error *err)
{
    background->work = work;
    background->context = context;
    background->is_running = pthread_create(&background->thread, NULL, run, background) == 0;
    return background->is_running || error_set(err, ERROR_TRANSIENT, "cannot start a thread");
}

bool background_await(Background *background, Error *err)
{
    background_release(background);
    if (background->has_failed)
        *err = background->error;
    return !background->has_failed;
}

void background_release(Background *background)
{
    if (background->is_running)
        pthread_join(background->thread, NULL);
    background->is_running = false;
}
