/* The OpenCL headers, with every API version that a program may call. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS

#include <CL/cl_layer.h>
#include <string.h>

/* Answers a clGet*Info call with the given bytes. */
static inline cl_int answer_query(const void *answer, size_t answer_size, size_t size, void *value,
				  size_t *size_ret)
{
	if (value && size < answer_size)
		return CL_INVALID_VALUE;
	if (value && answer_size > 0)
		memcpy(value, answer, answer_size);
	if (size_ret)
		*size_ret = answer_size;
	return CL_SUCCESS;
}

static inline void set_error(cl_int *error_ret, cl_int error)
{
	if (error_ret)
		*error_ret = error;
}

/* "CL_OUT_OF_RESOURCES" and the like, for the errors that a launch can meet. */
const char *opencl_error_name(cl_int error);
