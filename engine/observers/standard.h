/* The observers that every engine has. */
#pragma once

#include "engine/run/core/observer.h"

/* Ends with NULL. */
extern const Observer *const standard_observers[];
