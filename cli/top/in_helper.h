/* For tasks of the command line, inside their helper process. */
#pragma once

#include "lib/bus/client.h"

/* For the start of a task: a helper must neither write on the screen, nor keep a pipe open if it is stuck. */
void helper_leave_terminal(void);

/* A connection that lasts as long as the helper, or NULL. */
sd_bus *helper_bus(void);
