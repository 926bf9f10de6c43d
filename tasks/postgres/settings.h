/* The settings that every statement Nightjar sends to PostgreSQL relies on. Each macro gives a run
 * of statements, and its argument is "SET" or "SET LOCAL". */
#pragma once

/* clang-format off */

/* PgBouncer keeps these for each client, whichever server connection it lends. */
#define POSTGRES_TRACKED_SETTINGS(set)       \
    set " DateStyle = 'ISO, YMD';"           \
    set " TimeZone = 'UTC';"                 \
    set " standard_conforming_strings = on;"

/* Floats are written in full, and a row policy fails a statement instead of hiding rows. */
#define POSTGRES_SETTINGS(set)               \
    POSTGRES_TRACKED_SETTINGS(set)           \
    set " IntervalStyle = postgres;"         \
    set " extra_float_digits = 3;"           \
    set " bytea_output = hex;"               \
    set " row_security = off;"               \
    set " client_min_messages = warning;"
/* clang-format on */
