/* The runtimes that the OpenCL loader would load, and the other APIs. */
#include "cli/doctor/apis.h"
#include "cli/doctor/gather.h"
#include "cli/run/loader.h"
#include "lib/text/apis.h"

#include <fcntl.h>
#include <fnmatch.h>

/* Loaders drop one final newline and nothing else, so a carriage return or a space stays in the name. */
static int read_library_name(const char *file, char library[PATH_MAX])
{
	AUTO_CLOSE const int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	const ssize_t length = fd < 0 ? -1 : read(fd, library, PATH_MAX - 1);

	if (length < 0)
		return errno;
	library[length - (length > 0 && library[length - 1] == '\n')] = '\0';
	return 0;
}

static int add_runtime(struct facts *facts, const char *file)
{
	struct runtime_facts *runtimes =
		reallocarray(facts->runtimes, facts->runtime_count + 1, sizeof(*runtimes));

	if (!runtimes)
		return -ENOMEM;
	facts->runtimes = runtimes;

	struct runtime_facts *runtime = memset(&runtimes[facts->runtime_count++], 0, sizeof(*runtime));
	snprintf(runtime->file, sizeof(runtime->file), "%s", file);
	if (fnmatch("*.icd", file, 0) == 0)
		runtime->read_error = read_library_name(file, runtime->library);
	else
		memcpy(runtime->library, runtime->file, sizeof(runtime->library));
	snprintf(runtime->name, sizeof(runtime->name), "%.*s %.*s", NAME_MAX, basename(runtime->file),
		 NAME_MAX, basename(runtime->library));

	/* A library that is not there wakes nothing. */
	if (runtime->library[0] == '/' && access(runtime->library, F_OK) < 0)
		return 0;
	for (const struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++)
		if (gpu->is_asleep && gpu_runtime_may_wake(&gpu->gpu, &gpu->kfd, runtime->name))
			runtime->spared = gpu;
	return 0;
}

static int add_runtimes(struct facts *facts, const glob_t *files)
{
	int error = 0;

	for (size_t i = 0; !error && i < files->gl_pathc; i++)
		error = add_runtime(facts, files->gl_pathv[i]);
	return error;
}

static void look_elsewhere(struct facts *facts)
{
	__attribute__((cleanup(globfree))) glob_t files = { 0 };
	struct facts system = { 0 };

	glob(SYSTEM_VENDORS "/*.icd", GLOB_PERIOD, NULL, &files);
	add_runtimes(&system, &files);
	for (struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++)
		for (size_t i = 0; i < system.runtime_count; i++)
			gpu->runtime_is_elsewhere |=
				gpu_runtime_is_vendors(&gpu->gpu, system.runtimes[i].name);
	free(system.runtimes);
}

/* Their loaders bring up every GPU at once. */
static void add_other_api(struct facts *facts, enum api api)
{
	struct runtime_facts *runtime = &facts->other_apis[api];

	runtime->api = api;
	snprintf(runtime->file, sizeof(runtime->file), "%s", api_names[api]);
	for (const struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++)
		if (gpu->is_asleep)
			runtime->spared = gpu;
}

int gather_runtimes(struct facts *facts)
{
	__attribute__((cleanup(globfree))) glob_t files = { 0 };
	const char *place = loader_find_runtimes(&files, &facts->vendors_variable);
	const int error = add_runtimes(facts, &files);

	snprintf(facts->vendors, sizeof(facts->vendors), "%s", place);
	facts->rusticl_enable = getenv("RUSTICL_ENABLE");
	if (facts->vendors_variable)
		look_elsewhere(facts);
	for (enum api api = 0; api < API_COUNT; api++)
		if (api_trials[api].is_installed && api_trials[api].is_installed())
			add_other_api(facts, api);
	return error;
}
