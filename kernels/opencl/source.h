/* Adapts OpenCL C source for slicing. */
#pragma once

#include "kernels/icd/opencl.h"

/*
 * Names the encoding of slices and the meaning of cached facts. It is appended to the driver's version,
 * so that programs renew their kernel caches once,
 * and the layer sees their source. Raise it with any change to prelude.cl or geometry.h.
 */
#define SOURCE_VERSION "gpunice2"

/* Joins the strings of clCreateProgramWithSource. NULL if they are invalid or not plain text. */
char *source_join(cl_uint count, const char **strings, const size_t *lengths);

/* Returns the source between the prelude and the epilogue, to be freed. */
char *source_adapt(const char *source);
