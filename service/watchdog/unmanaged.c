#include "service/watchdog/unmanaged.h"

#include "lib/incident/fields.h"
#include "service/jobs/reader.h"
#include "service/watchdog/watch.h"

#include <ctype.h>
#include <fnmatch.h>

#define BUSY_PERCENT 80
/* At five frames a second a desktop is no longer usable. */
#define STARVING_WAIT_NS (200 * NS_PER_MS)
#define NAME_SIZE 100

bool job_may_starve_desktop(const struct job *job, const struct device *device)
{
	return device->compositor && job->page && !job_is_touched(job) && !job_has_been_compositor(job) &&
	       !job_watch_of(job)->is_reported_as_unmanaged;
}

bool unmanaged_wants_usage(const struct job_gpu *job_gpu)
{
	return job_may_starve_desktop(job_gpu->job, job_gpu->device);
}

void unmanaged_take_reading(struct job_gpu *job_gpu, const struct throttle_reading *reading)
{
	if (!unmanaged_wants_usage(job_gpu))
		return;

	const struct job *job = job_gpu->job;
	const bool is_busy =
		reading->elapsed_ns > 0 && reading->used_ns >= reading->elapsed_ns / 100 * BUSY_PERCENT;
	const unsigned count = job_watch_of(job)->busy_readings =
		is_busy ? job_watch_of(job)->busy_readings + 1 : 0;

	/* One that keeps the GPU busy but lets others through is asked about ever more rarely. */
	if (count > 0 && powerof2(count))
		watch_suspect(device_watch(job_gpu->device), job_leader(job));
}

void unmanaged_judge(const struct client *client, struct watch *watch)
{
	char deed[64];

	snprintf(deed, sizeof(deed), "makes it wait for %s%s",
		 watch->canary.state == CANARY_STARVED ? "over " : "",
		 format_rough_duration(watch->canary.waited_ns).text);
	if (watch->canary.waited_ns >= STARVING_WAIT_NS)
		unmanaged_report(client, watch, deed);
}

/* The last part of a path, as a pattern that needs no quotes. */
static void make_pattern(const char *path, size_t length, char ret[NAME_SIZE])
{
	const char *slash = memrchr(path, '/', length), *name = slash ? slash + 1 : path;
	size_t count = 0;

	for (; name < path + length && count < NAME_SIZE - 2; name++) {
		const bool is_plain = isascii(*name) && (isalnum(*name) || strchr("._+-", *name));

		if (is_plain || count == 0 || ret[count - 1] != '*')
			ret[count++] = (char)(is_plain ? *name : '*');
	}
	if (name < path + length)
		ret[count++] = '*';
	ret[count] = '\0';
}

/* A rule for the interpreter would slow every script down. */
static const char *find_script(const char *program, const char *command_line)
{
	if (fnmatch("@(python|pypy|perl|ruby|julia|node|java|lua)*([0-9.])", program, FNM_EXTMATCH) != 0)
		return NULL;
	for (const char *word = strchr(command_line, ' '); word; word = strchr(word + 1, ' '))
		if (word[1] && !strchr(" -", word[1]))
			return word + 1;
	return NULL;
}

void unmanaged_write_rule(const char *executable, const char *command_line, char ret[UNMANAGED_RULE_SIZE])
{
	char pattern[NAME_SIZE];

	make_pattern(executable, strlen(executable), pattern);
	const char *script = find_script(pattern, command_line);
	if (script)
		make_pattern(script, strcspn(script, " "), pattern);
	snprintf(ret, UNMANAGED_RULE_SIZE, "[Rule %s]\n%s=%s\nPriority=low", pattern,
		 script ? "CommandLine" : "Executable", pattern);
}

void unmanaged_report(const struct client *client, struct watch *watch, const char *deed)
{
	const char *gpu = watch->record.gpu.name;
	char rule[UNMANAGED_RULE_SIZE], body[512];

	job_watch_of(client->job)->is_reported_as_unmanaged = true;
	unmanaged_write_rule(client->identity.executable ?: client->process.name,
			     client->identity.command_line ?: "", rule);
	log_event(
		LOG_WARNING, "desktop-starved",
		(struct log_subject){ .process = &client->process,
				      .gpu = gpu,
				      .message_id = MESSAGE_ID_STARVED,
				      .rule = rule },
		"has no rule, shares GPU %s with the desktop and %s. Start it with gpunice run, or add this to "
		"/etc/gpunice/gpunice.conf, reload gpunice and start it again:",
		gpu, deed);
	snprintf(body, sizeof(body),
		 "%s (pid %d) keeps the GPU from the desktop. Start it with gpunice run, or give it the "
		 "rule that journalctl -u gpunice shows.",
		 client->process.name, client->process.pid);
	const bool may_name = processes_are_public();
	announce_to_desktop(watch->manager, may_name ? client->job->name.text : "starved",
			    "A program starves the desktop",
			    may_name ? body
				     : "journalctl -u gpunice shows which, and the rule that would tame it.");
}
