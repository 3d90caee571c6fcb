/* Kernels and their arguments, recorded so that slices can be launched after the program has moved on. */
#pragma once

#include "kernels/opencl/program.h"

enum argument_kind {
	ARGUMENT_UNSET,
	ARGUMENT_VALUE,
	ARGUMENT_SIZE_ONLY, /* local memory, or a null buffer */
	ARGUMENT_SVM_POINTER,
	ARGUMENT_EXEC_INFO,
};

struct argument {
	enum argument_kind kind;
	cl_uint key; /* its index, or the name of the execution info */
	size_t size;
	void *bytes;
	struct signature signature;
};

/* OpenCL lets only one thread at a time set a kernel's arguments, so they need no lock. */
struct kernel {
	struct object object;
	cl_kernel handle;
	struct program *program;
	struct function *function;
	struct twin *twins;
	bool lost_an_argument;
	cl_uint parameter_count, argument_count; /* execution info follows the parameters */
	struct argument *arguments;

	pthread_mutex_t twin_lock;
	struct twin_kernel *twin_kernels; /* see snapshot.h */
};

/* Set once the program has fetched an extension function that could set an argument behind our back. */
extern _Atomic bool kernel_arguments_may_be_hidden;
