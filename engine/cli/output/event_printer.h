/* What an engine prints on standard output while it works: a line for each event and, on a
 * terminal, a live view of what is running beneath them. */
#pragma once

#include "engine/run/core/engine.h"

/* It lasts as long as the engine, and erases the live view when that is released. */
void event_printer_attach(Engine *engine);
