/* Building, compiling and linking: the driver does the program's own, and then each device gets a twin. */
#include "kernels/opencl/device.h"
#include "kernels/opencl/program.h"
#include "kernels/opencl/runtime_check.h"
#include "kernels/opencl/source.h"

typedef void (*build_callback)(cl_program, void *);

struct build {
	cl_program handle;
	cl_uint device_count;
	const cl_device_id *devices;
	const char *options;

	bool compile_only;
	cl_uint header_count;
	const cl_program *headers;
	const char **header_names;

	cl_uint input_count; /* of a link */
	const cl_program *inputs;
};

static struct scan_result scan_build(const struct build *build, const char *source)
{
	AUTO_FREE const char **texts = calloc(build->header_count + 1, sizeof(*texts));

	for (cl_uint i = 0; texts && i < build->header_count; i++) {
		const struct program *header = object_find(OBJECT_PROGRAM, build->headers[i]);

		if (!header || !header->source)
			return (struct scan_result){ .verdict = WHOLE_UNREAD_INCLUDE };
		texts[i] = header->source;
	}
	return texts ? scan_source(source, build->options, texts, build->header_count)
		     : (struct scan_result){ .verdict = WHOLE_UNREAD_INCLUDE };
}

/* A twin would have its own copy of them. */
static bool has_variables(const struct build *build, const struct twin *twin)
{
	const struct device *device = device_get(twin->device);
	const unsigned traits = twin->code.traits;
	size_t bytes = 0;

	/* Of a compiled object, the link will tell. */
	if (!build->compile_only)
		driver.clGetProgramBuildInfo(build->handle, twin->device,
					     CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, sizeof(bytes),
					     &bytes, NULL);
	if (device && device->runtime != RUNTIME_OTHER)
		return bytes > 0;
	/* Others may count constants too, or nothing. ROCm counts data that every program has. */
	return (traits & TRAIT_MAY_HAVE_VARIABLES) ||
	       (bytes > 0 && (traits & TRAIT_ALLOWS_VARIABLES) && !(device && device->is_amd));
}

static void compile_twin(const struct build *build, const char *source, struct twin *twin)
{
	AUTO_FREE const char *adapted = source_adapt(source), *options = twin_options(build->options);
	cl_program handle = adapted && options
				    ? driver.clCreateProgramWithSource(twin->context, 1, &adapted, NULL, NULL)
				    : NULL;

	if (handle && driver.clCompileProgram(handle, 1, &twin->device, options, build->header_count,
					      build->headers, build->header_names, NULL, NULL) == CL_SUCCESS)
		twin->handle = handle;
	else if (handle)
		driver.clReleaseProgram(handle);
}

static void link_twin(const struct build *build, struct twin *twin)
{
	AUTO_FREE cl_program *parts = calloc(build->input_count, sizeof(*parts));
	cl_int error = CL_OUT_OF_HOST_MEMORY;

	for (cl_uint i = 0; parts && i < build->input_count && twin->code.verdict == VERDICT_SLICED; i++) {
		struct twin *twins = program_twins(object_find(OBJECT_PROGRAM, build->inputs[i]));
		struct twin *part = twin_find(twins, twin->device);
		enum verdict verdict;

		parts[i] = twin_program(part, &verdict);
		if (parts[i])
			twin->code = i == 0 ? part->code : scan_link(twin->code, part->code);
		twin->code.verdict = verdict;
		object_drop(twins);
	}
	if (!parts || twin->code.verdict != VERDICT_SLICED)
		return;
	cl_program handle = driver.clLinkProgram(twin->context, 1, &twin->device, build->options,
						 build->input_count, parts, NULL, NULL, &error);
	if (!error)
		twin->handle = handle;
	else if (handle)
		driver.clReleaseProgram(handle);
}

static void copy_saved_twin(const struct program *program, struct twin *twin)
{
	const struct twin *saved = twin_find(program->saved, twin->device);

	twin->code = saved ? saved->code : (struct scan_result){ .verdict = WHOLE_FOREIGN_PROGRAM };
	if (saved && saved->recipe && (twin->recipe = malloc(saved->binary_size))) {
		memcpy(twin->recipe, saved->recipe, saved->binary_size);
		twin->binary_size = saved->binary_size;
	}
}

/* Many programs never cut a launch, so a twin is built late, unless what it needs may be gone by then. */
static void prepare_twin(const struct build *build, const struct program *program, struct twin *twin)
{
	enum verdict verdict;

	if (build->inputs)
		link_twin(build, twin);
	else if (!program->source)
		copy_saved_twin(program, twin);
	if (twin->code.verdict == VERDICT_SLICED && has_variables(build, twin))
		twin->code.verdict = WHOLE_PROGRAM_VARIABLES;
	if (twin->code.verdict == VERDICT_SLICED && runtime_check_id_bits(twin->context, twin->device) == 0)
		twin->code.verdict = WHOLE_RUNTIME_CHECK;
	if (twin->code.verdict != VERDICT_SLICED || build->inputs)
		return;

	if (build->compile_only && program->source) {
		compile_twin(build, program->source, twin);
	} else if (!program->source) {
		twin->options = strdup(build->options ?: "");
	} else if ((twin->options = twin_options(build->options))) {
		twin->recipe = strdup(program->source);
		if (twin->code.traits & TRAIT_READS_FILES)
			twin_program(twin, &verdict);
	}
}

static void note_build(const struct build *build, struct program *program, cl_int error)
{
	cl_device_id own[DEVICES_MAX];
	const cl_uint own_count = program_devices(build->handle, own);
	const cl_uint count = build->devices ? build->device_count : own_count;
	/* A build that fails may have replaced the code of some of its devices. */
	struct twin *twins = !error && count < own_count ? program_twins(program) : NULL;
	const struct scan_result code =
		!error && program->source ? scan_build(build, program->source) : (struct scan_result){ 0 };

	for (cl_uint i = 0; !error && i < count; i++) {
		twins = twin_new(program->context, build->devices ? build->devices[i] : own[i], code, twins);
		if (twins)
			prepare_twin(build, program, twins);
	}
	program_note_build(program, twins);
}

static cl_int run_driver(const struct build *build, build_callback notify, void *user_data)
{
	if (build->compile_only)
		return driver.clCompileProgram(build->handle, build->device_count, build->devices,
					       build->options, build->header_count, build->headers,
					       build->header_names, notify, user_data);
	return driver.clBuildProgram(build->handle, build->device_count, build->devices, build->options,
				     notify, user_data);
}

/* The callback may make kernels, so the build runs to its end first, as OpenCL allows. */
static cl_int run_build(const struct build *build, build_callback notify, void *user_data)
{
	struct program *program = object_find(OBJECT_PROGRAM, build->handle);

	if (!program || (!notify && user_data))
		return run_driver(build, notify, user_data);

	const cl_int error = run_driver(build, NULL, NULL);
	if (error != CL_INVALID_OPERATION)
		note_build(build, program, error);
	if (notify && (!error || error == CL_BUILD_PROGRAM_FAILURE || error == CL_COMPILE_PROGRAM_FAILURE))
		notify(build->handle, user_data);
	return error;
}

static cl_int build_program(cl_program handle, cl_uint device_count, const cl_device_id *devices,
			    const char *options, build_callback notify, void *user_data)
{
	const struct build build = {
		.handle = handle, .device_count = device_count, .devices = devices, .options = options
	};

	return run_build(&build, notify, user_data);
}

static cl_int compile_program(cl_program handle, cl_uint device_count, const cl_device_id *devices,
			      const char *options, cl_uint header_count, const cl_program *headers,
			      const char **header_names, build_callback notify, void *user_data)
{
	const struct build build = { handle,	   device_count, devices,      options, true,
				     header_count, headers,	 header_names, 0,	NULL };

	return run_build(&build, notify, user_data);
}

static cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id *devices,
			       const char *options, cl_uint input_count, const cl_program *inputs,
			       build_callback notify, void *user_data, cl_int *error_ret)
{
	cl_int error = CL_SUCCESS;
	cl_program handle = driver.clLinkProgram(context, device_count, devices, options, input_count, inputs,
						 NULL, notify ? NULL : user_data, &error);
	struct program *program = program_add(handle, context);

	if (program)
		note_build(&(struct build){ .handle = handle,
					    .device_count = device_count,
					    .devices = devices,
					    .options = options,
					    .input_count = input_count,
					    .inputs = inputs },
			   program, error);
	set_error(error_ret, error);
	if (handle && notify)
		notify(handle, user_data);
	return handle;
}

void build_install(cl_icd_dispatch *table)
{
	table->clBuildProgram = build_program;
	table->clCompileProgram = compile_program;
	table->clLinkProgram = link_program;
}
