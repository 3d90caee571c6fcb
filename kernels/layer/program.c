#include "kernels/layer/program.h"

#include "kernels/layer/cache.h"
#include "kernels/layer/runtime_check.h"
#include "kernels/layer/source.h"

static const struct scan_result foreign = { .verdict = WHOLE_FOREIGN_PROGRAM };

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
	free(program->source);
	free(program);
}

struct program *program_add(cl_program handle, struct scan_result code)
{
	struct program *program = handle ? calloc(1, sizeof(*program)) : NULL;

	if (program) {
		program->code = code;
		object_add(&program->object, OBJECT_PROGRAM, handle, destroy_program);
	}
	return program;
}

struct scan_result program_code(cl_program handle)
{
	pthread_mutex_lock(&layer_lock);
	const struct program *program = object_find_locked(OBJECT_PROGRAM, handle);
	const struct scan_result code = program ? program->code : foreign;
	pthread_mutex_unlock(&layer_lock);
	return code;
}

void program_note_build(struct program *program, struct scan_result code)
{
	pthread_mutex_lock(&layer_lock);
	struct function *outdated = program->functions;
	program->functions = NULL;
	program->code = scan_merge(program->code, code);
	pthread_mutex_unlock(&layer_lock);
	drop_functions(outdated);
}

struct function *program_function(struct program *program, const char *name)
{
	/* Programs that we did not see being made (IL, built-in kernels) share one list. */
	static struct program unknown;

	if (!program)
		program = &unknown;
	pthread_mutex_lock(&layer_lock);
	struct function *function = program->functions;
	while (function && strcmp(function->name, name) != 0)
		function = function->next;
	if (!function && (function = calloc(1, sizeof(*function) + strlen(name) + 1))) {
		object_init(&function->object, free);
		memcpy(function->name, name, strlen(name) + 1);
		function->next = program->functions;
		program->functions = function;
	}
	if (function)
		function->object.references++;
	pthread_mutex_unlock(&layer_lock);
	return function;
}

struct scan_result program_check_devices(cl_program handle, cl_uint count, const cl_device_id *devices)
{
	cl_device_id own[DEVICES_MAX];
	cl_context context;
	size_t size = 0;
	bool passed = !driver.clGetProgramInfo(handle, CL_PROGRAM_CONTEXT, sizeof(context), &context, NULL);

	if (passed && !devices) {
		passed = !driver.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof(own), own, &size);
		devices = own;
		count = size / sizeof(*own);
	}
	for (cl_uint i = 0; passed && i < count; i++)
		passed = runtime_check_passes(context, devices[i]);
	return (struct scan_result){ .verdict = passed ? VERDICT_SLICED : WHOLE_RUNTIME_CHECK };
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **strings,
				     const size_t *lengths, cl_int *error_ret)
{
	char *source = source_join(count, strings, lengths);
	AUTO_FREE const char *adapted = source ? source_adapt(source) : NULL;
	cl_program handle =
		adapted ? driver.clCreateProgramWithSource(context, 1, &adapted, NULL, error_ret) : NULL;
	struct program *program = program_add(handle, (struct scan_result){ 0 });

	if (program) {
		program->source = source;
		return handle;
	}
	free(source);
	if (handle)
		driver.clReleaseProgram(handle);
	return driver.clCreateProgramWithSource(context, count, strings, lengths, error_ret);
}

static uint64_t binary_key(const unsigned char *binary, size_t size)
{
	return hash_bytes(hash_bytes(HASH_START, &size, sizeof(size)), binary, size);
}

/* A cache entry holds the verdict as well as the traits, so that a report can still say why. */
static void remember_binaries(cl_program handle, unsigned char *const *binaries)
{
	const struct scan_result code = program_code(handle);
	size_t sizes[DEVICES_MAX], size = 0;

	if (code.verdict == WHOLE_FOREIGN_PROGRAM ||
	    driver.clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof(sizes), sizes, &size) !=
		    CL_SUCCESS)
		return;
	for (size_t i = 0; i < size / sizeof(*sizes); i++)
		if (binaries[i] && sizes[i] > 0)
			cache_put("binary", binary_key(binaries[i], sizes[i]),
				  (int)(code.verdict << 8 | code.traits));
}

static struct scan_result recall_binary(const unsigned char *binary, size_t size)
{
	const int entry = cache_get("binary", binary_key(binary, size));

	return entry < 0 || entry >> 8 >= VERDICT_COUNT ? foreign
							: (struct scan_result){ entry >> 8, entry & 0xff };
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
				     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
				     cl_int *error_ret)
{
	cl_program handle = driver.clCreateProgramWithBinary(context, count, devices, sizes, binaries,
							     statuses, error_ret);
	struct scan_result code = { 0 };

	if (!handle)
		return NULL;
	for (cl_uint i = 0; i < count; i++)
		code = scan_merge(code, recall_binary(binaries[i], sizes[i]));
	if (code.verdict == VERDICT_SLICED)
		code = scan_merge(code, program_check_devices(handle, count, devices));
	program_add(handle, code);
	return handle;
}

static cl_int get_program_info(cl_program handle, cl_program_info name, size_t size, void *value,
			       size_t *size_ret)
{
	const struct program *program = object_find(OBJECT_PROGRAM, handle);

	if (name == CL_PROGRAM_SOURCE && program && program->source)
		return answer_query(program->source, strlen(program->source) + 1, size, value, size_ret);

	const cl_int error = driver.clGetProgramInfo(handle, name, size, value, size_ret);
	if (!error && name == CL_PROGRAM_BINARIES && value)
		remember_binaries(handle, value);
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
