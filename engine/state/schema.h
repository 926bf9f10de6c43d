/* The layout of state.db, whose user_version counts the migrations that it has been through. A
 * released migration is never edited: a change is a new one at the end. */
#pragma once

extern const char *const schema_migrations[];

/* For each migration but the first, temporary views and tables that stand in for what it does,
 * so that a reader can use a database which has not been through it. */
extern const char *const schema_views[];

extern const int schema_version;
