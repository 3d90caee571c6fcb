/*
 * The socket that every OpenCL program connects to. Nothing is ever read from it: the kernel says who has
 * connected, and /proc says the rest. The layer gets its page, and gpunice run a line for each limit that
 * cannot be enforced.
 */
#include "kernels/control/handover.h"
#include "service/jobs/control.h"
#include "service/jobs/log.h"
#include "service/jobs/tracking.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Refusing is cheaper than connecting only if we do not go round the loop for each. */
#define REFUSALS_AT_ONCE 256
/* A flood cannot put more than this ahead of another user's program. */
#define BACKLOG 128

void job_answer_supervisor(struct job *job)
{
	char text[2048] = "";
	size_t length = 0;

	if (job->waiting_fd < 0 || job->scope.state == SCOPE_STARTING || job->scope.is_deferred)
		return;
	if (job->user_rules_asked_ns && job->request && job->request->has_own_rules)
		return;

	const struct situation situation = job_situation(job);
	for (enum setting i = 0; i < SETTING_COUNT && length < sizeof(text); i++) {
		const int64_t value = job->settings.values[i];
		const struct control control = control_judge(&situation, i, value);

		if (scope_controller_of(i) && control.state != CONTROL_ENFORCED && !job->scope.setting_limits)
			length +=
				snprintf(text + length, sizeof(text) - length, "%s=%s is not enforced: %s\n",
					 setting_table[i].key, setting_format(i, value).text, control.reason);
	}
	send(job->waiting_fd, text, strlen(text) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	close(job->waiting_fd);
	job->waiting_fd = -1;
}

static void admit(struct manager *manager, int connection, const struct ucred *peer)
{
	struct finding finding;

	if (peer->pid <= 0 || !scan_process(peer->pid, &finding))
		return;
	struct client *client = client_notice(manager, &finding, now_ns());
	/* Since it connected, it may have started a set-user-ID program, or left its pid to another. */
	if (!client || peer->uid != client->identity.effective_uid)
		return;

	struct job *job = client->job;
	if (client == job->supervisor) {
		close_indirect(&job->waiting_fd);
		job->waiting_fd = fcntl(connection, F_DUPFD_CLOEXEC, 0);
		job_answer_supervisor(job);
	} else if (job->page || job_make_page(job) == 0) {
		job_update(job);
		if (job_hand_over_page(client, connection) == -EPIPE && job_is_managed(job))
			log_event(LOG_WARNING, "answer-too-late", ABOUT_PROCESS(&client->process),
				  "has not waited for its rules, so the layer stays out of it");
	}
}

static int on_connection(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct manager *manager = data;

	(void)source, (void)events;
	for (int i = 0; i < REFUSALS_AT_ONCE; i++) {
		AUTO_CLOSE const int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		struct ucred peer;
		socklen_t size = sizeof(peer);

		if (connection < 0 || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
			break;
		if (!budget_admits(&manager->budget, peer.uid, now_ns()))
			continue;

		const int64_t start_ns = budget_clock_ns();
		admit(manager, connection, &peer);
		budget_charge(&manager->budget, peer.uid, budget_clock_ns() - start_ns, now_ns());
		break;
	}
	return 0;
}

int listener_start(struct manager *manager)
{
	const char *path = handover_service_socket();

	unlink(path);
	const int fd = handover_listen(path);
	if (fd < 0)
		return fd;
	if (chmod(path, 0666) < 0 || listen(fd, BACKLOG) < 0)
		return -errno;
	return sd_event_add_io(manager->event, NULL, fd, EPOLLIN, on_connection, manager);
}
