#include "lib/cuda/links.h"

#include "kernels/control/handover.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <sys/wait.h>

#define DRIVER_NAME "libcuda.so.1"
#define OWN_FILES_LINK "gpunice" /* on the front end's run path */

static const char *const driver_names[] = { DRIVER_NAME, "libcuda.so" };

static bool is_ours(const char *directory)
{
	char path[PATH_MAX], target[1];

	return FORMAT_INTO(path, "%s/" CUDA_DRIVER_LINK, directory) &&
	       readlink(path, target, sizeof(target)) > 0;
}

char *cuda_strip_library_path(const char *list)
{
	AUTO_FREE char *copy = strdup(list ?: "");
	char *stripped = copy ? calloc(strlen(copy) + 1, 1) : NULL, *end = stripped;
	const char *separator = "";

	for (char *rest = copy, *entry; stripped && (entry = strsep(&rest, ":;"));) {
		if (is_ours(entry))
			continue;
		end = stpcpy(stpcpy(end, separator), entry);
		separator = ":";
	}
	return stripped;
}

/* As ldd does: the loader applies its own rules and cache, and runs none of the driver's code. */
static FILE *list_libraries(pid_t *ret_pid)
{
	AUTO_FREE char *list = cuda_strip_library_path(getenv("LD_LIBRARY_PATH")), *variable = NULL;
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (!list || asprintf(&variable, "LD_LIBRARY_PATH=%s", list) < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (posix_spawn(ret_pid, "/proc/self/exe", &actions, NULL, (char *[]){ "gpunice", "--version", NULL },
			(char *[]){ "LD_TRACE_LOADED_OBJECTS=1", "LD_PRELOAD=libcuda.so.1", variable,
				    NULL }) != 0)
		*ret_pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

/* The line is "\tNAME => PATH (ADDRESS)", or has no path if the library is in the working directory. */
static char *read_driver_line(char *line)
{
	static const char start[] = "\t" DRIVER_NAME " ";
	char *address = strrchr(line, '('), *path = line + strlen(start), *absolute;

	if (strncmp(line, start, strlen(start)) != 0 || !address)
		return NULL;
	address[-1] = '\0';
	path = strncmp(path, "=> ", 3) == 0 ? path + 3 : DRIVER_NAME;

	/* Links stay unresolved, so that an upgrade of the driver is followed. */
	AUTO_FREE char *here = *path == '/' ? NULL : get_current_dir_name();
	AUTO_FREE char *file = realpath(path, NULL);
	if (!file || strcmp(basename(file), CUDA_FILE_NAME) == 0)
		return NULL;
	return asprintf(&absolute, "%s%s%s", here ?: "", here ? "/" : "", path) < 0 ? NULL : absolute;
}

char *cuda_find_driver(void)
{
	pid_t pid = 0;
	AUTO_FCLOSE FILE *libraries = list_libraries(&pid);
	AUTO_FREE char *line = NULL;
	char *driver = NULL;
	size_t size = 0;

	while (libraries && getline(&line, &size, libraries) > 0)
		driver = driver ?: read_driver_line(line);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return driver;
}

static int make_link(int directory, const char *name, const char *target)
{
	char present[PATH_MAX] = "", temporary[32];

	if (readlinkat(directory, name, present, sizeof(present) - 1) > 0 && strcmp(present, target) == 0)
		return 0;
	snprintf(temporary, sizeof(temporary), ".%x-%llx", getpid(), (long long)now_ns());
	if (symlinkat(target, directory, temporary) < 0 ||
	    renameat(directory, temporary, directory, name) < 0)
		return -errno;
	return 0;
}

/* The driver's names come last: without them the directory is passed over, but without the others it breaks
 * CUDA. */
int cuda_make_links(const char *directory, const char *driver, const char *layer_directory)
{
	AUTO_CLOSE const int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int error = fd < 0 ? -errno : make_link(fd, CUDA_DRIVER_LINK, driver);

	error = error ?: make_link(fd, OWN_FILES_LINK, layer_directory);
	for (size_t i = 0; !error && i < ARRAY_SIZE(driver_names); i++)
		error = make_link(fd, driver_names[i], OWN_FILES_LINK "/" CUDA_FILE_NAME);
	return error;
}

void cuda_remove_links(const char *directory)
{
	AUTO_CLOSE const int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; fd >= 0 && i < ARRAY_SIZE(driver_names); i++)
		unlinkat(fd, driver_names[i], 0);
}

bool cuda_service_has_links(void)
{
	return access(CUDA_DIRECTORY "/" DRIVER_NAME, F_OK) == 0;
}

bool cuda_service_is_on_path(void)
{
	return fnmatch("?(*:)" CUDA_DIRECTORY "?(:*)", getenv("LD_LIBRARY_PATH") ?: "", FNM_EXTMATCH) == 0;
}
