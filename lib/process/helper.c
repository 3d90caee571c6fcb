#include "lib/process/helper.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define LINGER_NS (3 * NS_PER_S)
/* Tasks wait this long for a killed process to go, and fail if it is stuck in a driver. */
#define STUCK_NS NS_PER_S

struct helper_memory {
	void (*run)(void *data);
	_Alignas(max_align_t) char data[TASK_DATA_SIZE];
};

static void advance(struct helper *helper);

static _Noreturn void serve(struct helper_memory *memory, int socket)
{
	char byte;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, HELPER_NAME);
	/* If it got stuck, our descriptors would stay open with it. */
	if (dup2(socket, STDIN_FILENO) < 0 || close_range(STDERR_FILENO + 1, ~0u, 0) < 0)
		_exit(EXIT_FAILURE);
	while (read(STDIN_FILENO, &byte, 1) == 1) {
		memory->run(memory->data);
		send(STDIN_FILENO, &byte, 1, MSG_NOSIGNAL);
	}
	_exit(EXIT_SUCCESS);
}

static void kill_process(struct helper *helper)
{
	if (helper->child)
		sd_event_source_send_child_signal(helper->child, SIGKILL, NULL, 0);
	helper->socket = sd_event_source_disable_unref(helper->socket);
	if (helper->memory)
		munmap(helper->memory, sizeof(*helper->memory));
	helper->memory = NULL;
}

static void finish_current(struct helper *helper, bool answered)
{
	struct task *task = helper->current;

	if (!answered)
		kill_process(helper);
	helper->current = NULL;
	/* Still busy, so that a task which this submits does not overwrite the data. */
	if (task)
		task->type->finish(task->owner, answered ? helper->memory->data : NULL);
	helper->busy = false;
	timer_stop(&helper->timer);
	advance(helper);
}

static int on_answer(sd_event_source *source, int fd, uint32_t events, void *data)
{
	char byte;

	(void)source, (void)events;
	finish_current(data, recv(fd, &byte, 1, MSG_DONTWAIT) == 1);
	return 0;
}

static int on_reaped(sd_event_source *source, const siginfo_t *info, void *data)
{
	struct helper *helper = data;

	(void)info;
	if (!helper) {
		sd_event_source_set_floating(source, false);
		return 0;
	}
	helper->child = sd_event_source_unref(helper->child);
	finish_current(helper, false);
	return 0;
}

static bool start_process(struct helper *helper)
{
	int sockets[2];
	void *memory = mmap(NULL, sizeof(*helper->memory), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	helper->memory = memory == MAP_FAILED ? NULL : memory;
	if (!helper->memory || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return false;

	const pid_t pid = fork();
	if (pid == 0)
		serve(helper->memory, sockets[1]);
	close(sockets[1]);
	if (pid < 0 ||
	    sd_event_add_child(helper->timer.event, &helper->child, pid, WEXITED, on_reaped, helper) < 0 ||
	    sd_event_add_io(helper->timer.event, &helper->socket, sockets[0], EPOLLIN, on_answer, helper) <
		    0) {
		close(sockets[0]);
		return false;
	}
	sd_event_source_set_io_fd_own(helper->socket, true);
	return true;
}

static struct task *take_first(struct helper *helper)
{
	struct task *task = TAILQ_FIRST(&helper->queue);

	TAILQ_REMOVE(&helper->queue, task, link);
	task->queued = false;
	return task;
}

static void advance(struct helper *helper)
{
	if (helper->busy)
		return;
	if (TAILQ_EMPTY(&helper->queue)) {
		if (helper->socket)
			timer_set(&helper->timer, now_ns() + LINGER_NS);
		return;
	}
	if (!helper->socket && (helper->child || !start_process(helper))) {
		kill_process(helper);
		timer_set_by(&helper->timer, now_ns() + STUCK_NS);
		return;
	}

	struct task *task = helper->current = take_first(helper);
	helper->busy = true;
	helper->memory->run = task->type->run;
	if (task->type->prepare)
		task->type->prepare(task->owner, helper->memory->data);
	send(sd_event_source_get_io_fd(helper->socket), "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	timer_set(&helper->timer, now_ns() + helper->patience_ns);
}

static void fail_queued(struct helper *helper)
{
	const struct task *task;
	size_t count = 0;

	/* Counted first, as a task may be submitted again when it fails. */
	TAILQ_FOREACH (task, &helper->queue, link)
		count++;
	helper->busy = true;
	while (count-- > 0 && !TAILQ_EMPTY(&helper->queue)) {
		task = take_first(helper);
		task->type->finish(task->owner, NULL);
	}
}

/* The task is overdue, or the process has been idle, or there is none to be had. */
static void on_timer(void *owner)
{
	struct helper *helper = owner;

	if (!helper->busy)
		fail_queued(helper);
	finish_current(helper, false);
}

void helper_init(struct helper *helper, sd_event *event, int64_t patience_ns)
{
	*helper = (struct helper){ .patience_ns = patience_ns, .timer = timer_make(event, on_timer, helper) };
	TAILQ_INIT(&helper->queue);
}

void helper_close(struct helper *helper)
{
	kill_process(helper);
	timer_stop(&helper->timer);
	/* The loop reaps the process, however long that takes. */
	if (helper->child) {
		sd_event_source_set_userdata(helper->child, NULL);
		sd_event_source_set_floating(helper->child, true);
	}
	helper->child = sd_event_source_unref(helper->child);
}

void task_submit(struct task *task)
{
	if (task->queued)
		return;
	task->queued = true;
	TAILQ_INSERT_TAIL(&task->helper->queue, task, link);
	advance(task->helper);
}

void task_cancel(struct task *task)
{
	if (task->queued)
		TAILQ_REMOVE(&task->helper->queue, task, link);
	task->queued = false;
	if (task->helper->current == task)
		task->helper->current = NULL;
}

bool task_is_pending(const struct task *task)
{
	return task->queued || task->helper->current == task;
}
