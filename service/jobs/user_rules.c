#include "service/jobs/user_rules.h"

#include "lib/bus/names.h"
#include "lib/policy/own_rules.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"
#include "service/jobs/transient.h"

#include <errno.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define MACHINES_ROOT "/proc/1/root"
#define STAT_PATIENCE_NS (2 * NS_PER_S)
#define READ_PATIENCE_NS (20 * NS_PER_S)
/* So that no user can keep systemd starting units. */
#define REST_NS (500 * NS_PER_MS)

/* Other stamps stand for one state of one file. */
#define STAMP_NO_FILE 0
#define STAMP_UNKNOWN 1

/* Where the file may be. The last two serve programs that lack the user's $XDG_CONFIG_HOME. */
enum {
	PATH_OF_CLIENT,
	PATH_IN_USE,
	PATH_IN_HOME,
	PATH_COUNT,
};

struct user_rules {
	LIST_ENTRY(user_rules) link;
	struct manager *manager;
	uid_t uid;
	char *paths[PATH_COUNT];
	struct policy *policy;
	uint64_t stamp;

	bool is_due;
	int64_t started_ns; /* of the look that is under way, or 0 */
	int64_t rest_until_ns;
	struct timer timer; /* for the next look, or for the end of this one */
	struct task stat_task;
	sd_event_source *reader;
};

struct stat_data {
	struct own_rules_places places;
	uint64_t stamp;
};

static struct user_rules *find(const struct manager *manager, uid_t uid)
{
	struct user_rules *rules;

	LIST_FOREACH (rules, &manager->user_rules, link)
		if (rules->uid == uid)
			break;
	return rules;
}

const struct policy *user_rules_of(const struct manager *manager, uid_t uid)
{
	const struct user_rules *rules = find(manager, uid);

	return rules ? rules->policy : NULL;
}

static void set_path(struct user_rules *rules, int which, const char *path)
{
	free(rules->paths[which]);
	rules->paths[which] = strdup(path);
}

static void list_places(const struct user_rules *rules, struct own_rules_places *ret)
{
	for (int i = 0; i < PATH_COUNT; i++)
		strncpy(ret->paths[i], rules->paths[i] ?: "", PATH_MAX - 1)[PATH_MAX - 1] = '\0';
}

static void end_look(struct user_rules *rules, bool has_changed)
{
	struct job *job;

	LIST_FOREACH (job, &rules->manager->jobs, link) {
		if (job->owner != rules->uid)
			continue;
		const bool has_waited =
			job->user_rules_asked_ns && job->user_rules_asked_ns <= rules->started_ns;
		if (has_waited)
			job->user_rules_asked_ns = 0;
		if (has_changed) {
			job_update(job);
		} else if (has_waited) {
			job_write_page(job);
			job_answer_supervisor(job);
		}
	}
	rules->reader = sd_event_source_disable_unref(rules->reader);
	rules->started_ns = 0;
	timer_stop(&rules->timer);
	if (rules->is_due)
		timer_set(&rules->timer, MAX(now_ns(), rules->rest_until_ns));
}

static void give_up(struct user_rules *rules)
{
	log_event(LOG_WARNING, "own-rules-refused", NO_SUBJECT, "The rules of user %u could not be read",
		  rules->uid);
	rules->stamp = STAMP_UNKNOWN;
	end_look(rules, false);
}

/* As for /etc, a mistake keeps the last good rules. Its cause may quote the file, so it is not logged. */
static void take_file(struct user_rules *rules, const struct own_rules_file *file)
{
	struct policy *fresh = NULL;
	struct policy_error error;

	if (own_rules_parse(file, &fresh, &error) < 0)
		log_event(LOG_WARNING, "own-rules-refused", NO_SUBJECT,
			  "The rules of user %u are refused at %.*s; gpunice rule list tells that user why",
			  rules->uid, (int)error.place_length, error.text);
	if (fresh || file->error) {
		policy_free(rules->policy);
		rules->policy = fresh;
	} else if (rules->policy) {
		policy_mark_flawed(rules->policy);
	}
	set_path(rules, PATH_IN_USE, file->path);
}

/* The reader runs as the user, so its answer may be anything. */
static int on_answer(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct user_rules *rules = data;
	AUTO_FREE struct own_rules_file *file = malloc(sizeof(*file));
	const ssize_t header = offsetof(struct own_rules_file, text);
	const ssize_t length = file ? recv(fd, file, header + OWN_RULES_MAX, MSG_DONTWAIT) : -1;
	const int64_t start_ns = budget_clock_ns();

	(void)source, (void)events;
	if (length < header || file->error > 0 || file->error < -EHWPOISON) {
		give_up(rules);
		return 0;
	}
	file->path[PATH_MAX - 1] = '\0';
	file->size = length - header;
	take_file(rules, file);
	end_look(rules, true);
	budget_charge(&rules->manager->budget, rules->uid, budget_clock_ns() - start_ns, now_ns());
	return 0;
}

static int start_reader(const struct user_rules *rules, int socket)
{
	AUTO_UNREF_MESSAGE sd_bus_message *message = transient_begin(
		rules->manager->bus, "rules", "Read a user's own GPU rules",
		(const char *[]){ BINARY_DIRECTORY "/gpunice", OWN_RULES_READER_COMMAND, NULL });

	if (message)
		sd_bus_message_append(message, "(sv)(sv)(sv)(sv)(sv)", "StandardInputFileDescriptor", "h",
				      socket, "User", "s", format_whole_number(rules->uid).text,
				      "NoNewPrivileges", "b", true, "RuntimeMaxUSec", "t",
				      READ_PATIENCE_NS / NS_PER_US, "KillSignal", "i", SIGKILL);
	return transient_start(message);
}

static bool read_file(struct user_rules *rules)
{
	struct own_rules_places places;
	int ends[2];

	list_places(rules, &places);
	rules->rest_until_ns = now_ns() + REST_NS;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	/* If the unit does not start, this end just closes. */
	AUTO_CLOSE const int readers_end = ends[1];
	if (send(ends[0], &places, sizeof(places), MSG_DONTWAIT) < 0 ||
	    start_reader(rules, readers_end) < 0 ||
	    sd_event_add_io(rules->manager->event, &rules->reader, ends[0], EPOLLIN, on_answer, rules) < 0) {
		close(ends[0]);
		return false;
	}
	sd_event_source_set_io_fd_own(rules->reader, true);
	timer_set(&rules->timer, now_ns() + READ_PATIENCE_NS);
	return true;
}

/* Root may be refused, as on NFS, and a link leads elsewhere for us. Only the user can tell then. */
static uint64_t stamp_of(const char *file)
{
	char path[sizeof(MACHINES_ROOT) + PATH_MAX];
	struct stat status;
	bool exists = true;

	snprintf(path, sizeof(path), MACHINES_ROOT "%s", file);
	for (; lstat(path, &status) < 0; exists = false) {
		if ((errno != ENOENT && errno != ENOTDIR) || strlen(path) <= strlen(MACHINES_ROOT))
			return STAMP_UNKNOWN;
		*strrchr(path, '/') = '\0';
	}
	if (S_ISLNK(status.st_mode) && strcmp(path, MACHINES_ROOT) != 0)
		return STAMP_UNKNOWN;
	status.st_atim = (struct timespec){ 0 };
	return exists ? hash_bytes(HASH_START, &status, sizeof(status)) | 2 : STAMP_NO_FILE;
}

static void prepare_stat(void *rules, void *data)
{
	list_places(rules, &((struct stat_data *)data)->places);
}

static void run_stat(void *shared)
{
	struct stat_data *data = shared;

	data->stamp = STAMP_NO_FILE;
	for (int i = 0; data->stamp == STAMP_NO_FILE && i < PATH_COUNT; i++)
		if (*data->places.paths[i] == '/')
			data->stamp = stamp_of(data->places.paths[i]);
}

static void finish_stat(void *owner, const void *data)
{
	struct user_rules *rules = owner;
	const uint64_t stamp = data ? ((const struct stat_data *)data)->stamp : STAMP_UNKNOWN;
	const bool has_changed = stamp != rules->stamp || stamp == STAMP_UNKNOWN;

	rules->stamp = stamp;
	if (stamp == STAMP_NO_FILE) {
		policy_free(rules->policy);
		rules->policy = NULL;
	}
	if (!has_changed || stamp == STAMP_NO_FILE)
		end_look(rules, has_changed);
	else if (!read_file(rules))
		give_up(rules);
}

static void on_timer(void *owner)
{
	struct user_rules *rules = owner;

	if (rules->reader) {
		give_up(rules);
		return;
	}
	rules->is_due = false;
	rules->started_ns = now_ns();
	task_submit(&rules->stat_task);
}

static struct user_rules *add(struct manager *manager, uid_t uid)
{
	static const struct task_type stat_type = { prepare_stat, run_stat, finish_stat };
	const struct passwd *user = getpwuid(uid);
	struct user_rules *rules = user ? malloc(sizeof(*rules)) : NULL;
	char path[PATH_MAX];

	if (!rules)
		return NULL;
	*rules = (struct user_rules){
		.manager = manager,
		.uid = uid,
		.timer = timer_make(manager->event, on_timer, rules),
		.stat_task = { .type = &stat_type, .owner = rules, .helper = &manager->user_rules_helper },
	};
	if (user_config_path(NULL, user->pw_dir, OWN_RULES_FILE, path))
		set_path(rules, PATH_IN_HOME, path);
	LIST_INSERT_HEAD(&manager->user_rules, rules, link);
	return rules;
}

void user_rules_request(struct client *client)
{
	struct job *job = client->job;
	char path[PATH_MAX];

	if (job->owner == NO_OWNER || !client->identity.user)
		return;
	struct user_rules *rules = find(job->manager, job->owner) ?: add(job->manager, job->owner);
	if (!rules)
		return;

	AUTO_FREE char *config_home = process_variable(client->process.pid, "XDG_CONFIG_HOME");
	AUTO_FREE char *home = process_variable(client->process.pid, "HOME");
	/* Of programs that start together, one that has the variable knows best. */
	if ((config_home || !rules->is_due) && user_config_path(config_home, home, OWN_RULES_FILE, path))
		set_path(rules, PATH_OF_CLIENT, path);
	job->user_rules_asked_ns = now_ns();
	rules->is_due = true;
	if (!rules->started_ns)
		timer_set_by(&rules->timer, MAX(now_ns(), rules->rest_until_ns));
}

int user_rules_start(struct manager *manager)
{
	helper_init(&manager->user_rules_helper, manager->event, STAT_PATIENCE_NS);
	return 0;
}
