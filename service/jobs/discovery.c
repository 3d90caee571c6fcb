/*
 * Notices GPU clients. The kernel tells that a GPU's node has been opened but not by whom, so that starts a
 * scan of all processes, in a helper. A machine on which nobody opens a GPU is hardly ever scanned.
 */
#include "service/jobs/tracking.h"

#include <malloc.h>
#include <sys/inotify.h>

#define SCAN_PATIENCE_NS (30 * NS_PER_S)
#define SETTLE_NS (20 * NS_PER_MS)
/* However often nodes are opened, scans take at most a fifth of a core. */
#define REST_FACTOR 4
#define LONGEST_REST_NS (5 * NS_PER_S)
/* A file that was opened for another process, as logind and Xorg do, has got there by then. */
#define SECOND_LOOK_NS NS_PER_S
/* Nodes that a container made for itself raise no event. Looking for those takes 0.025% of a core. */
#define ROUTINE_FACTOR 4000
#define SHORTEST_ROUTINE_NS (60 * NS_PER_S)
/* A crowd of new clients is taken in batches, between which the service answers others and thaws jobs. */
#define BATCH_NS (10 * NS_PER_MS)
/* The service outranks its callers, so with a large crowd it also leaves them the core in between. */
#define QUICK_BATCHES 20
#define BATCH_REST_NS (3 * BATCH_NS)

struct scan_data {
	size_t count;
	struct finding findings[TASK_DATA_SIZE / sizeof(struct finding) - 1];
};

static void prepare(void *owner, void *shared)
{
	struct discovery *discovery = &((struct manager *)owner)->discovery;
	char events[4096];

	(void)shared;
	while (read(sd_event_source_get_io_fd(discovery->opens), events, sizeof(events)) == sizeof(events)) {
	}
	sd_event_source_set_enabled(discovery->opens, SD_EVENT_ONESHOT);
	discovery->started_ns = now_ns();
}

static void run(void *shared)
{
	struct scan_data *data = shared;

	data->count = scan_all(getppid(), data->findings, ARRAY_SIZE(data->findings));
}

static void plan_next_scan(struct manager *manager, bool has_failed)
{
	struct discovery *discovery = &manager->discovery;
	const int64_t now = now_ns(), took_ns = now - discovery->started_ns;

	discovery->rest_until_ns = now + MIN(REST_FACTOR * took_ns, LONGEST_REST_NS);
	if (discovery->timer.due_ns != 0)
		timer_set(&discovery->timer, MAX(discovery->timer.due_ns, discovery->rest_until_ns));
	else if (discovery->look_again || has_failed)
		timer_set(&discovery->timer, MAX(now + SECOND_LOOK_NS, discovery->rest_until_ns));
	else if (!LIST_EMPTY(&manager->devices))
		timer_set(&discovery->timer, now + MAX(ROUTINE_FACTOR * took_ns, SHORTEST_ROUTINE_NS));
	if (discovery->timer.due_ns > now + SECOND_LOOK_NS - SETTLE_NS)
		discovery->look_again = false;
}

static void take_some_findings(void *owner)
{
	struct manager *manager = owner;
	struct discovery *discovery = &manager->discovery;
	const int64_t until_ns = now_ns() + BATCH_NS;
	struct device *device;

	while (discovery->taken_count < discovery->finding_count) {
		if (now_ns() > until_ns) {
			timer_set(&discovery->taking_timer,
				  now_ns() + (++discovery->batches > QUICK_BATCHES ? BATCH_REST_NS : 0));
			return;
		}
		client_notice(manager, &discovery->findings[discovery->taken_count++], discovery->started_ns);
	}
	free(discovery->findings);
	discovery->findings = NULL;
	plan_next_scan(manager, false);
	clients_drop_unseen(manager, discovery->started_ns);
	LIST_FOREACH (device, &manager->devices, link) {
		compositor_look(device);
		device_retry_timeouts(device);
	}
	/* A crowd that has left would keep its memory for good. */
	malloc_trim(0);
}

static void forget_ended_seat_managers(struct discovery *discovery)
{
	for (size_t i = discovery->seat_manager_count; i-- > 0;) {
		AUTO_CLOSE const int pidfd = process_hold(&discovery->seat_managers[i]);

		if (pidfd < 0)
			discovery->seat_managers[i] =
				discovery->seat_managers[--discovery->seat_manager_count];
	}
}

static void finish(void *owner, const void *shared)
{
	struct manager *manager = owner;
	struct discovery *discovery = &manager->discovery;
	const struct scan_data *data = shared;

	if (!data || !(discovery->findings = calloc(data->count + 1, sizeof(*data->findings)))) {
		plan_next_scan(manager, true);
		return;
	}
	/* Holders of pages first, so that a job under gpunice run is there before its other processes. */
	discovery->finding_count = discovery->taken_count = discovery->batches = 0;
	for (int with_page = 1; with_page >= 0; with_page--)
		for (size_t i = 0; i < data->count; i++)
			if ((data->findings[i].use.page_inode != 0) == with_page)
				discovery->findings[discovery->finding_count++] = data->findings[i];
	forget_ended_seat_managers(discovery);
	take_some_findings(manager);
}

static void on_timer(void *owner)
{
	struct discovery *discovery = &((struct manager *)owner)->discovery;

	if (task_is_pending(&discovery->task) || discovery->findings)
		timer_set(&discovery->timer, now_ns() + SETTLE_NS);
	else
		task_submit(&discovery->task);
}

void discovery_request(struct manager *manager)
{
	struct discovery *discovery = &manager->discovery;

	discovery->look_again = true;
	timer_set_by(&discovery->timer, MAX(now_ns() + SETTLE_NS, discovery->rest_until_ns));
}

void discovery_watch_nodes(struct manager *manager)
{
	const int fd = sd_event_source_get_io_fd(manager->discovery.opens);
	const struct device *device;

	/* The directory comes and goes with the GPUs. */
	inotify_add_watch(fd, "/dev/dri", IN_OPEN);
	LIST_FOREACH (device, &manager->devices, link)
		if (device->backend->own_control_node &&
		    inotify_add_watch(fd, device->backend->own_control_node, IN_OPEN) < 0)
			inotify_add_watch(fd, "/dev", IN_CREATE); /* its first user makes it */
}

/* The source stays off until the scan starts, so a storm of opens wakes us once for each scan. */
static int on_open(sd_event_source *source, int fd, uint32_t events, void *manager)
{
	(void)source, (void)fd, (void)events;
	discovery_watch_nodes(manager);
	discovery_request(manager);
	return 0;
}

/* A switch of sessions changes the master, though nothing is opened. */
static int on_seat(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct manager *manager = data;

	(void)source, (void)fd, (void)events;
	sd_login_monitor_flush(manager->discovery.seats);
	if (!LIST_EMPTY(&manager->devices))
		discovery_request(manager);
	return 0;
}

int discovery_start(struct manager *manager)
{
	static const struct task_type type = { prepare, run, finish };
	struct discovery *discovery = &manager->discovery;
	const int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

	if (fd < 0)
		return -errno;
	helper_init(&discovery->helper, manager->event, SCAN_PATIENCE_NS);
	discovery->task = (struct task){ .type = &type, .owner = manager, .helper = &discovery->helper };
	discovery->timer = timer_make(manager->event, on_timer, manager);
	discovery->taking_timer = timer_make(manager->event, take_some_findings, manager);
	/* Without logind there are no seats to follow. */
	if (sd_login_monitor_new("seat", &discovery->seats) >= 0)
		sd_event_add_io(manager->event, NULL, sd_login_monitor_get_fd(discovery->seats), EPOLLIN,
				on_seat, manager);
	return sd_event_add_io(manager->event, &discovery->opens, fd, EPOLLIN, on_open, manager)
		       ?: sd_event_source_set_enabled(discovery->opens, SD_EVENT_ONESHOT);
}
