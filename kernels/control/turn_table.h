/*
 * Where the table of turns lives. It is System V shared memory, which needs no directory and which nobody can
 * shrink under those who have it mapped.
 */
#pragma once

#include "kernels/control/turn.h"

/* For the service: a table for all users, which lasts while it is mapped. Returns its number, or 0. */
int turn_table_create(void);

/* For gpunice run, whose job may be in a user namespace: maps the user's own. Returns its number, or 0. */
int turn_table_find_own(void);

/*
 * The table of that number, or else the user's own; NULL if neither can be had. The table of the
 * call before may be unmapped.
 */
struct turn_table *turn_table_find(int number, int64_t now_ns);
