#include "kernels/icd/opencl.h"

#define NAME(error)                                                                                          \
	case error:                                                                                          \
		return #error

const char *opencl_error_name(cl_int error)
{
	switch (error) {
		NAME(CL_DEVICE_NOT_AVAILABLE);
		NAME(CL_COMPILER_NOT_AVAILABLE);
		NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
		NAME(CL_OUT_OF_RESOURCES);
		NAME(CL_OUT_OF_HOST_MEMORY);
		NAME(CL_BUILD_PROGRAM_FAILURE);
		NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
		NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
		NAME(CL_INVALID_VALUE);
		NAME(CL_INVALID_CONTEXT);
		NAME(CL_INVALID_COMMAND_QUEUE);
		NAME(CL_INVALID_MEM_OBJECT);
		NAME(CL_INVALID_PROGRAM_EXECUTABLE);
		NAME(CL_INVALID_KERNEL);
		NAME(CL_INVALID_KERNEL_ARGS);
		NAME(CL_INVALID_WORK_DIMENSION);
		NAME(CL_INVALID_WORK_GROUP_SIZE);
		NAME(CL_INVALID_WORK_ITEM_SIZE);
		NAME(CL_INVALID_GLOBAL_OFFSET);
		NAME(CL_INVALID_EVENT_WAIT_LIST);
		NAME(CL_INVALID_OPERATION);
		NAME(CL_INVALID_GLOBAL_WORK_SIZE);
	default:
		return "driver error";
	}
}
