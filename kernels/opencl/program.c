#include "kernels/opencl/program.h"

#include "kernels/opencl/source.h"

static void drop_functions(struct function *function)
{
	for (struct function *next; function; function = next) {
		next = function->next;
		object_drop(function);
	}
}

static void destroy_program(void *record)
{
	struct program *program = record;

	drop_functions(program->functions);
	object_drop(program->twins);
	object_drop(program->saved);
	free(program->source);
	free(program);
}

struct program *program_add(cl_program handle, cl_context context)
{
	struct program *program = handle ? calloc(1, sizeof(*program)) : NULL;

	if (program) {
		program->context = context;
		object_add(&program->object, OBJECT_PROGRAM, handle, destroy_program);
	}
	return program;
}

struct twin *program_twins(struct program *program)
{
	pthread_mutex_lock(&core_lock);
	struct twin *twins = program ? program->twins : NULL;
	if (twins)
		twins->object.references++;
	pthread_mutex_unlock(&core_lock);
	return twins;
}

void program_note_build(struct program *program, struct twin *twins)
{
	pthread_mutex_lock(&core_lock);
	struct function *old_functions = program->functions;
	struct twin *old_twins = program->twins;
	program->functions = NULL;
	program->twins = twins;
	pthread_mutex_unlock(&core_lock);
	drop_functions(old_functions);
	object_drop(old_twins);
}

struct function *program_function(struct program *program, const char *name)
{
	/* Programs that we did not see being made (IL, built-in kernels) share one list. */
	static struct program unknown;

	if (!program)
		program = &unknown;
	pthread_mutex_lock(&core_lock);
	struct function *function = program->functions;
	while (function && strcmp(function->name, name) != 0)
		function = function->next;
	if (!function && (function = function_new(name))) {
		function->next = program->functions;
		program->functions = function;
	}
	if (function)
		function->object.references++;
	pthread_mutex_unlock(&core_lock);
	return function;
}

cl_uint program_devices(cl_program handle, cl_device_id ret[DEVICES_MAX])
{
	size_t size = 0;

	if (driver.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, DEVICES_MAX * sizeof(*ret), ret, &size))
		return 0;
	return size / sizeof(*ret);
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
				     const size_t *lengths, cl_int *error_ret)
{
	cl_program handle = driver.clCreateProgramWithSource(context, count, strings, lengths, error_ret);
	struct program *program = program_add(handle, context);

	if (program)
		program->source = source_join(count, strings, lengths);
	return handle;
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
				     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
				     cl_int *error_ret)
{
	cl_program handle = driver.clCreateProgramWithBinary(context, count, devices, sizes, binaries,
							     statuses, error_ret);
	struct program *program = program_add(handle, context);

	for (cl_uint i = 0; program && i < count; i++) {
		program->saved =
			twin_new(context, devices[i],
				 (struct scan_result){ .verdict = WHOLE_FOREIGN_PROGRAM }, program->saved);
		if (program->saved)
			twin_recall(program->saved, binaries[i], sizes[i]);
	}
	/* A compiled object or a library goes into a link as it is. */
	if (program)
		program_note_build(program, object_hold(program->saved));
	return handle;
}

static void store_twins(cl_program handle, unsigned char *const *binaries)
{
	struct twin *twins = program_twins(object_find(OBJECT_PROGRAM, handle));
	cl_device_id devices[DEVICES_MAX];
	size_t sizes[DEVICES_MAX] = { 0 };
	const cl_uint count = twins ? program_devices(handle, devices) : 0;

	if (count > 0)
		driver.clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof(sizes), sizes, NULL);
	for (cl_uint i = 0; i < count; i++) {
		struct twin *twin = twin_find(twins, devices[i]);

		if (twin && sizes[i] > 0 && binaries[i])
			twin_store(twin, binaries[i], sizes[i]);
	}
	object_drop(twins);
}

static cl_int get_program_info(cl_program handle, cl_program_info name, size_t size, void *value,
			       size_t *size_ret)
{
	const cl_int error = driver.clGetProgramInfo(handle, name, size, value, size_ret);

	if (!error && name == CL_PROGRAM_BINARIES && value)
		store_twins(handle, value);
	return error;
}

static cl_int retain_program(cl_program handle)
{
	object_hold_handle(OBJECT_PROGRAM, handle);
	return driver.clRetainProgram(handle);
}

static cl_int release_program(cl_program handle)
{
	object_drop_handle(OBJECT_PROGRAM, handle);
	return driver.clReleaseProgram(handle);
}

void program_install(cl_icd_dispatch *table)
{
	table->clCreateProgramWithSource = create_with_source;
	table->clCreateProgramWithBinary = create_with_binary;
	table->clGetProgramInfo = get_program_info;
	table->clRetainProgram = retain_program;
	table->clReleaseProgram = release_program;
	build_install(table);
}
