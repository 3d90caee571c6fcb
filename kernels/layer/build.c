/* Building, compiling and linking: with the prelude where that is safe and works, or else without. */
#include "kernels/layer/program.h"
#include "kernels/layer/source.h"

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
};

static cl_int run_driver(const struct build *build, const char *options, build_callback notify,
			 void *user_data)
{
	if (build->compile_only)
		return driver.clCompileProgram(build->handle, build->device_count, build->devices, options,
					       build->header_count, build->headers, build->header_names,
					       notify, user_data);
	return driver.clBuildProgram(build->handle, build->device_count, build->devices, options, notify,
				     user_data);
}

static cl_int run_without_prelude(const struct build *build)
{
	char *options;

	if (asprintf(&options, "%s%s", build->options ? build->options : "", SOURCE_PLAIN_OPTION) < 0)
		return CL_OUT_OF_HOST_MEMORY;
	const cl_int error = run_driver(build, options, NULL, NULL);
	free(options);
	return error;
}

static bool compiler_refused(cl_int error)
{
	return error == CL_BUILD_PROGRAM_FAILURE || error == CL_COMPILE_PROGRAM_FAILURE;
}

static cl_int build_adapted(struct program *program, const struct build *build, struct scan_result code)
{
	cl_int error = CL_BUILD_PROGRAM_FAILURE;

	code = scan_merge(program_code(build->handle), code);
	if (code.verdict == VERDICT_SLICED)
		code = scan_merge(code,
				  program_check_devices(build->handle, build->device_count, build->devices));
	if (code.verdict == VERDICT_SLICED)
		error = run_driver(build, build->options, NULL, NULL);
	if (compiler_refused(error)) {
		code = scan_merge(code, (struct scan_result){ .verdict = WHOLE_REDEFINES_IDS });
		error = run_without_prelude(build);
	}
	if (!error)
		program_note_build(program, code);
	return error;
}

/* A header was adapted like any source when it was created. The compiler gets a copy as it was written. */
static cl_int build_with_plain_headers(struct program *program, struct build build)
{
	AUTO_FREE const char **texts = calloc(build.header_count + 1, sizeof(*texts));
	AUTO_FREE cl_program *headers = calloc(build.header_count + 1, sizeof(*headers));
	struct scan_result code = { 0 };
	cl_context context;
	cl_uint made = 0;
	cl_int error =
		driver.clGetProgramInfo(build.handle, CL_PROGRAM_CONTEXT, sizeof(context), &context, NULL);

	if (!texts || !headers)
		return CL_OUT_OF_HOST_MEMORY;
	for (; !error && build.headers && made < build.header_count; made++) {
		const struct program *header = object_find(OBJECT_PROGRAM, build.headers[made]);

		if (header && header->source) {
			texts[made] = header->source;
			headers[made] =
				driver.clCreateProgramWithSource(context, 1, &texts[made], NULL, &error);
		} else {
			texts[made] = "";
			headers[made] = build.headers[made];
			error = driver.clRetainProgram(headers[made]);
			code.verdict = WHOLE_UNREAD_INCLUDE;
		}
	}
	if (made > 0)
		build.headers = headers;
	if (!error)
		error = build_adapted(
			program, &build,
			scan_merge(code, scan_source(program->source, build.options, texts, made)));
	for (cl_uint i = 0; i < made; i++)
		driver.clReleaseProgram(headers[i]);
	return error;
}

/* A build may need two tries, so it runs to its end before the callback, as OpenCL allows. */
static cl_int run_build(const struct build *build, build_callback notify, void *user_data)
{
	struct program *program = object_find(OBJECT_PROGRAM, build->handle);

	if (!program || !program->source || (!notify && user_data))
		return run_driver(build, build->options, notify, user_data);

	const cl_int error = build_with_plain_headers(program, *build);
	if (notify && (!error || compiler_refused(error)))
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
	const struct build build = { handle, device_count, devices, options,
				     true,   header_count, headers, header_names };

	return run_build(&build, notify, user_data);
}

/* The callback may make kernels, so it comes after the program has its record. */
static cl_program link_program(cl_context context, cl_uint device_count, const cl_device_id *devices,
			       const char *options, cl_uint input_count, const cl_program *inputs,
			       build_callback notify, void *user_data, cl_int *error_ret)
{
	cl_program handle = driver.clLinkProgram(context, device_count, devices, options, input_count, inputs,
						 NULL, notify ? NULL : user_data, error_ret);
	struct scan_result code = { 0 };

	if (!handle)
		return NULL;
	for (cl_uint i = 0; i < input_count; i++)
		code = scan_merge(code, program_code(inputs[i]));
	program_add(handle, code);
	if (notify)
		notify(handle, user_data);
	return handle;
}

static cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name, size_t size,
			     void *value, size_t *size_ret)
{
	AUTO_FREE char *options = NULL;
	size_t length = 0;

	if (name == CL_PROGRAM_BUILD_OPTIONS &&
	    !driver.clGetProgramBuildInfo(handle, device, name, 0, NULL, &length) &&
	    (options = calloc(1, length + 1)) &&
	    !driver.clGetProgramBuildInfo(handle, device, name, length, options, NULL)) {
		char *ours = strstr(options, SOURCE_PLAIN_OPTION);

		if (ours) {
			*ours = '\0';
			return answer_query(options, strlen(options) + 1, size, value, size_ret);
		}
	}
	return driver.clGetProgramBuildInfo(handle, device, name, size, value, size_ret);
}

void build_install(cl_icd_dispatch *table)
{
	table->clBuildProgram = build_program;
	table->clCompileProgram = compile_program;
	table->clLinkProgram = link_program;
	table->clGetProgramBuildInfo = get_build_info;
}
