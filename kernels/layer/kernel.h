/* Kernels and their arguments, recorded so that slices can be launched after the program has moved on. */
#pragma once

#include "kernels/layer/memory.h"
#include "kernels/layer/program.h"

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
	cl_program program_handle;
	struct program *program;
	struct function *function;
	struct scan_result code;
	bool lost_an_argument;
	cl_uint parameter_count, argument_count; /* execution info follows the parameters */
	struct argument *arguments;
};

/* A kernel object of our own with the arguments of one launch, which it keeps alive. */
struct snapshot {
	cl_kernel handle;
	unsigned retained_count;
	struct retained retained[];
};

/* Set once the program has fetched an extension function that could set an argument behind our back. */
extern _Atomic bool kernel_arguments_may_be_hidden;

/* NULL on failure. clCloneKernel is of no use: it needs OpenCL 2.1 and crashes PoCL on a null buffer. */
struct snapshot *snapshot_take(const struct kernel *kernel);
void snapshot_free(struct snapshot *snapshot);
