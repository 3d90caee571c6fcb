/* Where the watchdog hears from the kernel and from logind. */
#include "service/watchdog/watch.h"

#include <fcntl.h>

/* journald has a line within a moment, but tells its readers only some 250 ms later. */
#define FIRST_LOOK_NS (5 * NS_PER_MS)
#define LAST_LOOK_NS (250 * NS_PER_MS)
#define LISTING_PATIENCE_NS (60 * NS_PER_S)

static bool goes_on_with(const struct watch *watch, const struct gpu_event *event, int64_t time_ns)
{
	const struct watch_record *record = &watch->record;

	return record->recovery.is_open && record->recovery.concerns_gpu &&
	       incident_is_continued_by(&record->incident, event, time_ns);
}

/* Many lines name no device. They belong to an open incident, or else to the only GPU that they can mean. */
static struct watch *find_watch(struct manager *manager, const struct gpu_event *event, int64_t time_ns)
{
	struct watch *watch, *only = NULL;
	unsigned candidates = 0;

	if (*event->device) {
		struct watch *nameless = watch_get(manager, "");

		watch = watch_get(manager, event->device);
		if (watch && nameless && !watch->record.recovery.is_open &&
		    goes_on_with(nameless, event, time_ns))
			watch_adopt_incident(watch, nameless);
		return watch;
	}
	LIST_FOREACH (watch, &watchdog_of(manager)->watches, link) {
		const struct watch_record *record = &watch->record;

		if (goes_on_with(watch, event, time_ns))
			return watch;
		if (record->is_present && (!*event->driver || strncmp(event->driver, record->gpu.driver,
								      strlen(event->driver)) == 0)) {
			only = watch;
			candidates++;
		}
	}
	return candidates == 1 ? only : watch_get(manager, "");
}

static void note_place(struct manager *manager)
{
	struct watchdog *watchdog = watchdog_of(manager);
	AUTO_FREE char *cursor = NULL;

	if (sd_journal_get_cursor(watchdog->journal, &cursor) >= 0)
		snprintf(watchdog->cursor, sizeof(watchdog->cursor), "%s", cursor);
}

static void read_journal(void *owner)
{
	struct manager *manager = owner;
	struct watchdog *watchdog = watchdog_of(manager);
	const int64_t now = now_ns(), since_ring_ns = now - watchdog->rung_ns;
	struct gpu_event event;
	int64_t time_ns;

	/* What happened while no service ran can be judged only once its programs have been found. */
	if (manager->discovery.rest_until_ns == 0) {
		timer_set(&watchdog->journal_timer, now + GATHER_NS);
		return;
	}
	while (kernel_log_next(watchdog->journal, &watchdog->log_clock, &event, &time_ns) > 0) {
		struct watch *watch = find_watch(manager, &event, time_ns);

		note_place(manager);
		if (watch && !starvation_take_event(watch, &event, time_ns - event.delay_ns))
			watch_take_event(watch, &event, time_ns);
	}
	if (since_ring_ns < LAST_LOOK_NS)
		timer_set_by(&watchdog->journal_timer, now + MAX(since_ring_ns / 2, FIRST_LOOK_NS));
}

static int on_journal(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct manager *manager = data;

	(void)source, (void)fd, (void)events;
	sd_journal_process(watchdog_of(manager)->journal);
	read_journal(manager);
	return 0;
}

/* /dev/kmsg is only the doorbell. The lines are taken from the journal, which keeps our place in them. */
static int on_ring(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct watchdog *watchdog = data;

	(void)source, (void)events;
	lseek(fd, 0, SEEK_END);
	watchdog->rung_ns = now_ns();
	timer_set_by(&watchdog->journal_timer, watchdog->rung_ns + FIRST_LOOK_NS);
	return 0;
}

/* systemd freezes programs before the machine sleeps, and then they look stalled. */
static int on_sleep(sd_bus_message *message, void *data, sd_bus_error *error)
{
	struct watchdog *watchdog = data;
	struct watch *watch;
	int is_starting;

	(void)error;
	if (sd_bus_message_read(message, "b", &is_starting) < 0)
		return 0;
	watchdog->machine_sleeps = is_starting;
	LIST_FOREACH (watch, &watchdog->watches, link) {
		canary_reset(&watch->canary);
		watch->suspect.pid = 0;
	}
	return 0;
}

int watchdog_start(struct manager *manager)
{
	struct watchdog *watchdog = watchdog_of(manager);
	/* A container has none, and no kernel lines either. */
	const int doorbell = open("/dev/kmsg", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	int error;

	watchdog->journal_timer = timer_make(manager->event, read_journal, manager);
	helper_init(&watchdog->journal_helper, manager->event, LISTING_PATIENCE_NS);
	watchdog->rung_ns = now_ns();
	watchdog_load(manager);
	if ((error = kernel_log_open(*watchdog->cursor ? watchdog->cursor : NULL, &watchdog->journal)) < 0 ||
	    (error = sd_event_add_io(manager->event, NULL, sd_journal_get_fd(watchdog->journal), EPOLLIN,
				     on_journal, manager)) < 0 ||
	    (doorbell >= 0 &&
	     (error = sd_event_add_io(manager->event, NULL, doorbell, EPOLLIN, on_ring, watchdog)) < 0))
		return error;
	if (!*watchdog->cursor)
		note_place(manager);
	watchdog_save(manager);
	timer_set(&watchdog->journal_timer, now_ns());
	return sd_bus_match_signal(manager->bus, NULL, "org.freedesktop.login1", "/org/freedesktop/login1",
				   "org.freedesktop.login1.Manager", "PrepareForSleep", on_sleep, watchdog);
}

static const char *property(sd_device *node, const char *name)
{
	const char *value = "";

	sd_device_get_property_value(node, name, &value);
	return value;
}

static struct watch *watch_of_node(struct manager *manager, sd_device *node)
{
	const struct device *device;
	const char *path = "";

	sd_device_get_syspath(node, &path);
	LIST_FOREACH (device, &manager->devices, link) {
		const size_t length = strlen(device->gpu.sysfs_path);

		if (strncmp(path, device->gpu.sysfs_path, length) == 0 && path[length] == '/')
			return device_watch(device);
	}
	return NULL;
}

void watchdog_take_uevent(struct manager *manager, sd_device *node)
{
	struct watch *watch = watch_of_node(manager, node);
	const struct gpu_uevent_properties properties = {
		.wedged = property(node, "WEDGED"),
		.reset = property(node, "RESET"),
		.error = property(node, "ERROR"),
		.pid = property(node, "PID"),
		.task = property(node, "TASK"),
	};
	struct gpu_uevent uevent;

	if (!watch || !gpu_uevent_parse(&properties, &uevent))
		return;
	/* The log came first, and says more. */
	read_journal(manager);
	watch_take_uevent(watch, &uevent);
}
