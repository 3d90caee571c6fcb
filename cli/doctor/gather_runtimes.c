/* Which runtimes the OpenCL loader would load, by the loader's own rules. */
#include "cli/doctor/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"

static bool is_icd_file(const char *path)
{
	return fnmatch("*.icd", path, 0) == 0;
}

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
	if (is_icd_file(file))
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

static int add_directory(struct facts *facts, const char *directory)
{
	__attribute__((cleanup(globfree))) glob_t files = { 0 };
	char pattern[PATH_MAX];
	int error = 0;

	if (FORMAT_INTO(pattern, "%s/*.icd", directory) && glob(pattern, GLOB_PERIOD, NULL, &files) == 0)
		for (size_t i = 0; !error && i < files.gl_pathc; i++)
			error = add_runtime(facts, files.gl_pathv[i]);
	return error;
}

/* Only the Khronos loader reads this list, but those who set it bring that loader along. */
static int add_named_libraries(struct facts *facts)
{
	AUTO_FREE char *list = strdup(getenv("OCL_ICD_FILENAMES") ?: "");
	int error = list ? 0 : -ENOMEM;

	for (char *rest = list, *library; !error && (library = strsep(&rest, ":"));)
		if (*library)
			error = add_runtime(facts, library);
	return error;
}

static const char *chosen_place(struct facts *facts, const char *variable, const char *otherwise)
{
	const char *value = getenv(variable);

	if (!value || !*value)
		return otherwise;
	facts->vendors_variable = variable;
	return value;
}

static int add_vendors(struct facts *facts)
{
	const char *directory = chosen_place(facts, "OPENCL_VENDOR_PATH", SYSTEM_VENDORS);
	const char *place = chosen_place(facts, "OCL_ICD_VENDORS", directory);
	char path[PATH_MAX];
	struct stat status;

	snprintf(facts->vendors, sizeof(facts->vendors), "%s", place);
	if (place == directory || (stat(place, &status) == 0 && S_ISDIR(status.st_mode)))
		return add_directory(facts, place);
	if (is_icd_file(place) && !strchr(place, '/') && FORMAT_INTO(path, "%s/%s", directory, place) &&
	    access(path, F_OK) == 0)
		return add_runtime(facts, path);
	/* A library's bare name is for the dynamic linker to find. */
	if (access(place, F_OK) == 0 || (!strchr(place, '/') && strstr(place, ".so")))
		return add_runtime(facts, place);
	return 0;
}

static void look_elsewhere(struct facts *facts)
{
	struct facts system = { 0 };

	add_directory(&system, SYSTEM_VENDORS);
	for (struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++)
		for (size_t i = 0; i < system.runtime_count; i++)
			gpu->runtime_is_elsewhere |=
				gpu_runtime_is_vendors(&gpu->gpu, system.runtimes[i].name);
	free(system.runtimes);
}

int gather_runtimes(struct facts *facts)
{
	const int error = add_vendors(facts) ?: add_named_libraries(facts);

	facts->rusticl_enable = getenv("RUSTICL_ENABLE");
	if (facts->vendors_variable)
		look_elsewhere(facts);
	return error;
}
