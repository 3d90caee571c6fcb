/* What the hooks need to know of CUDA's contexts, beyond driver.h. */
#pragma once

/* Each returns NULL if there is none, or if the front end is not active. */
void *driver_primary_context(int device);
void *driver_green_context(void *green);
