#include "cli/run/sandbox.h"

#include "cli/run/cuda.h"
#include "kernels/control/handover.h"
#include "lib/cuda/links.h"
#include "lib/text/message.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>

#define CONTAINER_LIBRARIES "/run/gpunice-libraries"
#define CONTAINER_JOB "/run/gpunice-job"
#define STOP_PATIENCE_NS (60 * NS_PER_S)

/* A script for sh, whose $0 is the label and whose arguments are the engine with its global options. */
#define FOR_THE_CONTAINER(action)                                                                            \
	"ids=$(\"$@\" ps --quiet --filter \"label=$0\") && for id in $ids; do \"$@\" " action " \"$id\"; done"

static bool matches(const char *word, const char *pattern)
{
	return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static bool has_word(char *const *words, const char *pattern)
{
	while (*words && !matches(*words, pattern))
		words++;
	return *words;
}

static bool has_option(char *const *words, const char *name, const char *value_pattern)
{
	const size_t length = strlen(name);

	for (; *words; words++) {
		if (strncmp(*words, name, length) != 0)
			continue;
		if ((*words)[length] == '=' && matches(*words + length + 1, value_pattern))
			return true;
		if ((*words)[length] == '\0' && words[1] && matches(words[1], value_pattern))
			return true;
	}
	return false;
}

/* Global options come first, and any of them may have its value in the next word. */
static size_t find_subcommand(char *const *command, size_t index)
{
	for (bool may_be_value = false; command[index] && strcmp(command[index], "run") != 0; index++) {
		const char *word = command[index];

		if (*word != '-' && !may_be_value && strcmp(word, "container") != 0)
			break;
		may_be_value = *word == '-' && !strchr(word, '=');
	}
	return index;
}

static size_t find_program(char *const *command)
{
	return strcmp(basename(command[0]), "sudo") == 0 && command[1];
}

bool sandbox_is_engine(char *const *command)
{
	return matches(basename(command[find_program(command)]), "@(podman|docker|flatpak)");
}

static void recognise(struct sandbox *sandbox)
{
	char *const *command = sandbox->command;
	const char *engine = basename(command[find_program(command)]);
	const size_t index = find_subcommand(command, find_program(command) + 1);

	if (!command[index] || strcmp(command[index], "run") != 0) {
		say("only %s run takes gpunice along, so what this command starts is not limited", engine);
		return;
	}
	sandbox->kind = strcmp(engine, "flatpak") == 0 ? SANDBOX_FLATPAK : SANDBOX_CONTAINER;
	sandbox->engine = engine;
	sandbox->run_index = index;
}

__attribute__((format(printf, 2, 3))) static void add(struct sandbox *sandbox, const char *format, ...)
{
	char **option = &sandbox->options[sandbox->option_count++];
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(option, format, arguments) < 0)
		*option = NULL;
	va_end(arguments);
}

static void pass_on(struct sandbox *sandbox, const char *variable)
{
	if (getenv(variable))
		add(sandbox, "--env=%s=%s", variable, getenv(variable));
}

/* The queue chooses a GPU for CUDA and ROCm by its index, which holds only where all of them are seen. */
static void keep_to_gpus(struct sandbox *sandbox)
{
	char *const *words = sandbox->command + sandbox->run_index;

	if (!getenv(GPU_VARIABLE) ||
	    !(has_word(words, "--privileged") || has_option(words, "--gpus", "?(count=)all?(,*)") ||
	      has_option(words, "--device", "@(*/gpu=all|/dev/dri?(/)?(:*))")))
		return;
	pass_on(sandbox, "CUDA_DEVICE_ORDER");
	pass_on(sandbox, "CUDA_VISIBLE_DEVICES");
	pass_on(sandbox, "ROCR_VISIBLE_DEVICES");
	pass_on(sandbox, "HIP_VISIBLE_DEVICES");
}

/* Only on a machine that has either API, as every process inside then loads a library of ours. */
static void add_cuda_and_hip(struct sandbox *sandbox, const char *libraries)
{
	AUTO_FREE char *driver = cuda_find_driver();
	const bool has_hip = access(AMD_COMPUTE_NODE, F_OK) == 0;

	if (driver || has_hip)
		add(sandbox, "--env=LD_AUDIT=%s/" AUDIT_FILE_NAME, libraries);
	if (has_hip) {
		/* By its bare name, which only that library resolves. The option is as in cuda.c. */
		add(sandbox, "--env=LD_PRELOAD=" HIP_FILE_NAME);
		add(sandbox, "--env=ASAN_OPTIONS=verify_asan_link_order=0");
	}
}

/* These replace the image's, so they avoid XDG_DATA_DIRS and LD_LIBRARY_PATH, which images do set. */
static void add_variables(struct sandbox *sandbox, const char *libraries, const char *job,
			  const char *configuration)
{
	add(sandbox, "--env=" SOCKET_VARIABLE "=%s/" SANDBOX_SOCKET, job);
	add(sandbox, "--env=OPENCL_LAYERS=%s/" LAYER_FILE_NAME, libraries);
	add(sandbox, "--env=" LAYERS_COPY_VARIABLE "=%s/" LAYER_FILE_NAME, libraries);
	add(sandbox, "--env=XDG_CONFIG_DIRS=%s:%s", configuration, libraries);
	pass_on(sandbox, GPU_VARIABLE);
	add_cuda_and_hip(sandbox, libraries);
}

/* The engine moves the program to a cgroup of its own, out of any scope that the service has made. */
static void add_limits(struct sandbox *sandbox, struct settings *settings)
{
	static const enum setting limits[] = { SETTING_MEMORY_MAX, SETTING_CPU_QUOTA, SETTING_CPU_WEIGHT,
					       SETTING_IO_WEIGHT };

	for (const enum setting *limit = limits; limit < limits + ARRAY_SIZE(limits); limit++) {
		const int64_t value = settings->values[*limit];

		if (value == 0)
			continue;
		if (sandbox->kind == SANDBOX_CONTAINER && *limit == SETTING_MEMORY_MAX)
			add(sandbox, "--memory=%" PRId64, value);
		else if (sandbox->kind == SANDBOX_CONTAINER && *limit == SETTING_CPU_QUOTA)
			add(sandbox, "--cpus=%" PRId64 ".%04" PRId64, value / SHARE_FULL, value % SHARE_FULL);
		else
			say("%s=%s is not enforced: %s gives the program a cgroup of its own",
			    setting_table[*limit].key, setting_format(*limit, value).text, sandbox->engine);
		settings->values[*limit] = 0;
	}
}

static void add_options(struct sandbox *sandbox)
{
	const struct sandbox_files *files = &sandbox->files;

	if (sandbox->kind == SANDBOX_FLATPAK) {
		add(sandbox, "--filesystem=%s:ro", files->libraries);
		add(sandbox, "--filesystem=%s:ro", files->job);
		add_variables(sandbox, files->libraries, files->job, "/app/etc/xdg:/etc/xdg");
		return;
	}
	snprintf(sandbox->label, sizeof(sandbox->label), "org.gpunice.job=%s", basename(files->job));
	add(sandbox, "--label=%s", sandbox->label);
	add(sandbox, "--volume=%s:" CONTAINER_LIBRARIES ":ro", files->libraries);
	add(sandbox, "--volume=%s:" CONTAINER_JOB ":ro", files->job);
	/* For turns with other jobs. podman refuses it beside these options, or with no /dev/mqueue to mount.
	 */
	if (!has_word(sandbox->command + sandbox->run_index, "--@(ipc|shm-size|pod|pod-id-file)?(=*)") &&
	    (strcmp(sandbox->engine, "podman") != 0 || access("/dev/mqueue", F_OK) == 0))
		add(sandbox, "--ipc=host");
	add_variables(sandbox, CONTAINER_LIBRARIES, CONTAINER_JOB, "/etc/xdg");
	keep_to_gpus(sandbox);
}

static size_t count_words(char *const *words)
{
	size_t count = 0;

	while (words[count])
		count++;
	return count;
}

/* Ours come first, so that the user's own win. */
static bool insert_options(struct sandbox *sandbox)
{
	const size_t before = sandbox->run_index + 1, after = count_words(sandbox->command) - before;
	char **end = sandbox->words = calloc(before + sandbox->option_count + after + 1, sizeof(*end));

	if (!end || count_words(sandbox->options) < sandbox->option_count) {
		say("cannot start the job: %s", strerror(ENOMEM));
		return false;
	}
	end = mempcpy(end, sandbox->command, before * sizeof(*end));
	end = mempcpy(end, sandbox->options, sandbox->option_count * sizeof(*end));
	memcpy(end, sandbox->command + before, after * sizeof(*end));
	sandbox->command = sandbox->words;
	return true;
}

bool sandbox_open(struct sandbox *ret, char *const *command, struct settings *settings)
{
	*ret = (struct sandbox){ .command = command };
	if (sandbox_is_engine(command))
		recognise(ret);
	if (ret->kind == SANDBOX_NONE)
		return true;
	if (!sandbox_files_make(&ret->files))
		return false;
	add_options(ret);
	add_limits(ret, settings);
	return insert_options(ret);
}

void sandbox_close(struct sandbox *sandbox)
{
	/* A container that is kept cannot be started again once the source of a mount is gone. */
	if (sandbox->files.job && (sandbox->kind == SANDBOX_FLATPAK ||
				   has_word(sandbox->command + sandbox->run_index, "--rm?(=true)")))
		rmdir(sandbox->files.job);
	free(sandbox->files.job);
	free(sandbox->files.libraries);
	for (size_t i = 0; i < sandbox->option_count; i++)
		free(sandbox->options[i]);
	free(sandbox->words);
}

static pid_t start_script(const struct sandbox *sandbox, const char *script)
{
	const char *shell[] = { "sh", "-c", script, sandbox->label };
	AUTO_FREE char **words = calloc(ARRAY_SIZE(shell) + sandbox->run_index + 1, sizeof(*words));
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid;

	if (!words)
		return 0;
	memcpy(mempcpy(words, shell, sizeof(shell)), sandbox->command, sandbox->run_index * sizeof(*words));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawnattr_init(&attributes);
	/* The mask of new attributes is empty, and ours is full. */
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	const int error = posix_spawn(&pid, "/bin/sh", &actions, &attributes, words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error ? 0 : pid;
}

pid_t sandbox_follow(const struct sandbox *sandbox)
{
	/* Only then, as sudo would ask for its password again at the end of a long job. */
	if (!has_word(sandbox->command + sandbox->run_index, "@(--detach?(=*)|-*([a-zA-Z])d*)"))
		return 0;
	return start_script(sandbox, FOR_THE_CONTAINER("wait"));
}

bool sandbox_stop(const struct sandbox *sandbox, int64_t grace_ns)
{
	char script[256];

	snprintf(script, sizeof(script), FOR_THE_CONTAINER("stop -t %" PRId64), grace_ns / NS_PER_S);

	const int64_t deadline_ns = now_ns() + STOP_PATIENCE_NS;
	const pid_t pid = start_script(sandbox, script);
	int status = -1;

	while (pid && waitpid(pid, &status, WNOHANG) == 0 && now_ns() < deadline_ns)
		sleep_ns(20 * NS_PER_MS);
	return status == 0;
}
