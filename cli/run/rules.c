#include "cli/run/rules.h"

#include "kernels/control/handover.h"
#include "lib/policy/own_rules.h"
#include "lib/process/identity.h"
#include "lib/text/message.h"

#include <sys/socket.h>

#define DEFAULT_PATH "/bin:/usr/bin"
/* Only a job that needs a scope, or whose user has rules to be read, waits for systemd. */
#define SCOPE_PATIENCE_NS (5 * NS_PER_S)

char *find_executable(const char *command)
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

static struct policy *load_own_rules(void)
{
	static struct own_rules_file file;
	struct policy *policy = NULL;
	struct policy_error error;

	if (!own_config_path(OWN_RULES_FILE, file.path))
		return NULL;
	own_rules_read(&file);
	/* A home that cannot be entered, as after su, holds no rules of ours. */
	if (file.error == -ENOENT || (file.error == -EACCES && access(file.path, F_OK) < 0))
		return NULL;
	if (own_rules_parse(&file, &policy, &error) < 0)
		say("%s; going on without your own rules", error.text);
	return policy;
}

/* Returns the machine's policy, to be freed, or NULL. */
static struct policy *match_command(const struct request *request, const struct policy *own_rules,
				    struct policy_match *ret)
{
	const struct policy_paths paths = policy_default_paths();
	__attribute__((cleanup(identity_clear))) struct identity own = { .uid = getuid() };
	struct policy *policy = NULL;
	struct policy_error error;

	if (policy_load(&paths, &policy, &error) < 0)
		say("%s; going on without that file, and no rule will end the job", error.text);
	identity_read(getpid(), &own);

	const struct process_facts facts = {
		.executable = request->executable,
		.command_line = request->command_line,
		.directory = own.directory,
		.search_path = own.search_path,
		.uid = own.uid,
		.user = own.user,
		.unit = own.unit,
		.user_unit = own.user_unit,
	};
	*ret = (struct policy_match){ .settings = settings_default() };
	if (policy)
		policy_match(policy, &facts, ret);
	policy_match_own(own_rules, &facts, ret);
	return policy;
}

static bool refuse(const char *cause)
{
	say("%s; ask an administrator", cause);
	return false;
}

bool rules_allow(char *program, const struct settings *settings)
{
	struct request request = { 0 };
	struct policy_match match;
	char cause[SETTING_CAUSE_SIZE];

	describe_command((char *[]){ program, NULL }, &request);
	policy_free(match_command(&request, NULL, &match));
	return settings_tighten(&match.settings, settings, cause) || refuse(cause);
}

bool rules_resolve(struct run_job *job)
{
	AUTO_FREE_POLICY struct policy *own_rules = load_own_rules();
	struct settings wanted = job->request.flags;
	struct policy_match match;
	char cause[SETTING_CAUSE_SIZE];

	describe_command(job->command, &job->request);
	job->request.has_own_rules = own_rules;
	AUTO_FREE_POLICY struct policy *policy = match_command(&job->request, own_rules, &match);
	const enum setting refused = settings_add_own(&wanted, &match.own, &match.settings, cause);
	if (refused != SETTING_COUNT)
		say("%s: %s; going on without it", match.own.origins[refused].text, cause);
	job->settings = match.settings;
	if (!request_apply(&job->settings, &wanted, getuid(), cause))
		return refuse(cause);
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
	bool needed = job->request.has_own_rules;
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
