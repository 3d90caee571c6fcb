#include "cli/run/rules.h"

#include "kernels/control/handover.h"
#include "lib/policy/policy.h"
#include "lib/process/identity.h"
#include "lib/text/message.h"

#include <sys/socket.h>

#define DEFAULT_PATH "/bin:/usr/bin"
/* Only a job that needs a scope waits for systemd to make it. */
#define SCOPE_PATIENCE_NS (5 * NS_PER_S)

/* The file that execvp() will choose, as /proc will name it. To be freed. */
static char *find_executable(const char *command)
{
	AUTO_FREE char *directories = strdup(getenv("PATH") ?: DEFAULT_PATH);
	char path[PATH_MAX];

	if (strchr(command, '/'))
		return realpath(command, NULL);
	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));)
		if (FORMAT_INTO(path, "%s/%s", *directory ? directory : ".", command) &&
		    access(path, X_OK) == 0)
			return realpath(path, NULL);
	return NULL;
}

static void describe_command(char *const *command, struct request *request)
{
	AUTO_FREE char *executable = find_executable(command[0]);
	size_t length = 0;

	request->supervisor = getpid();
	snprintf(request->executable, sizeof(request->executable), "%s", executable ?: command[0]);
	for (; *command && length < sizeof(request->command_line); command++)
		length += snprintf(request->command_line + length, sizeof(request->command_line) - length,
				   "%s%s", length > 0 ? " " : "", *command);
}

bool rules_resolve(struct run_job *job)
{
	const struct policy_paths paths = policy_default_paths();
	__attribute__((cleanup(identity_clear))) struct identity own = { .uid = getuid() };
	struct policy_match match = { .settings = settings_default() };
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_error error;
	char cause[SETTING_CAUSE_SIZE];

	if (policy_load(&paths, &policy, &error) < 0)
		say("%s; going on without that file, and no rule will end the job", error.text);
	describe_command(job->command, &job->request);
	identity_read(getpid(), &own);
	if (policy)
		policy_match(policy,
			     &(struct process_facts){
				     .executable = job->request.executable,
				     .command_line = job->request.command_line,
				     .directory = own.directory,
				     .search_path = own.search_path,
				     .uid = own.uid,
				     .user = own.user,
				     .unit = own.unit,
				     .user_unit = own.user_unit,
			     },
			     &match);
	job->settings = match.settings;
	if (!request_apply(&job->settings, &job->request.flags, getuid(), cause)) {
		say("%s", cause);
		return false;
	}
	if (policy && policy_global(policy, GLOBAL_RECOVERY)->value == RECOVERY_END &&
	    job->settings.values[SETTING_RECOVERY] == RECOVERY_END)
		job->stuck_grace_ns = policy_global(policy, GLOBAL_STALL_TIMEOUT)->value;
	return true;
}

static bool needs_service(const struct settings *settings, enum setting setting)
{
	if (setting == SETTING_PRIORITY)
		return settings->values[setting] == PRIORITY_HIGH;
	return settings->values[setting] != 0 && setting_table[setting].needs_service;
}

bool rules_announce(const struct run_job *job)
{
	const char *socket_name = handover_service_socket();
	bool needed = false;
	char answer[2048] = "";

	for (enum setting i = 0; i < SETTING_COUNT; i++)
		needed |= needs_service(&job->settings, i);

	AUTO_CLOSE const int fd =
		*socket_name ? handover_ask(socket_name, needed ? SCOPE_PATIENCE_NS : SERVICE_PATIENCE_NS)
			     : -ENOENT;
	if (fd >= 0 && recv(fd, answer, sizeof(answer) - 1, 0) > 0) {
		for (char *rest = answer, *line; (line = strsep(&rest, "\n")) && *line;)
			say("%s", line);
		return true;
	}
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (needs_service(&job->settings, i))
			say("%s=%s is not enforced: it needs the service, which %s", setting_table[i].key,
			    setting_format(i, job->settings.values[i]).text,
			    fd < 0 && fd != -EAGAIN ? "is not running (sudo systemctl enable --now gpunice)"
						    : "does not answer");
	if (job->settings.values[SETTING_PRIORITY] == PRIORITY_IDLE)
		say("Priority=idle holds the job to %s until the service runs, which can tell when you are away",
		    format_percent(MIN(job->settings.values[SETTING_SHARE], SHARE_TRICKLE)).text);
	return false;
}
