/* Saves dumps and rebinds GPUs, in the watch's helper. */
#include "service/watchdog/watch.h"

#include "drm/repair.h"

#include <glob.h>
#include <sys/stat.h>

#define DUMP_DIRECTORY "/var/lib/gpunice/dumps"
#define MAX_FINDINGS 32768

struct repair_data {
	struct watch_record record;
	int64_t dumps_kept, dump_bytes;
	char path[sizeof(((struct incident *)0)->dump)];
	int error;
};

static void prepare(void *owner, void *shared)
{
	const struct watch *watch = owner;

	*(struct repair_data *)shared = (struct repair_data){
		.record = watch->record,
		.dumps_kept = watch_setting(watch, GLOBAL_KEEP_DUMPS),
		.dump_bytes = watch_setting(watch, GLOBAL_DUMP_SIZE_MAX),
	};
}

/* Their names sort by age. */
static void drop_old_dumps(size_t kept)
{
	__attribute__((cleanup(globfree))) glob_t dumps = { 0 };

	glob(DUMP_DIRECTORY "/*.dump", 0, NULL, &dumps);
	for (size_t i = 0; i + kept < dumps.gl_pathc; i++)
		unlink(dumps.gl_pathv[i]);
}

static void run_dump(void *shared)
{
	struct repair_data *data = shared;
	const time_t now = time(NULL);
	char stamp[32];

	data->error = -ENOENT;
	if (data->dumps_kept == 0 || data->record.is_muted || !*data->record.gpu.sysfs_path)
		return;
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime(&now));
	snprintf(data->path, sizeof(data->path), DUMP_DIRECTORY "/%s-%s.dump", stamp, data->record.gpu.name);
	mkdir(DUMP_DIRECTORY, 0700);
	data->error = gpu_take_dump(&gpu_system_roots, &data->record.gpu, data->path, data->dump_bytes);
	drop_old_dumps(data->dumps_kept);
}

static void finish_dump(void *owner, const void *shared)
{
	struct watch *watch = owner;
	const struct repair_data *data = shared;
	const int error = data ? data->error : -ETIMEDOUT;

	if (!error)
		memcpy(watch->record.incident.dump, data->path, sizeof(data->path));
	else if (error != -ENOENT)
		log_event(LOG_WARNING, "dump-failed", ABOUT_GPU(watch->record.gpu.name),
			  "Cannot save the dump of GPU %s: %s", watch->record.gpu.name, strerror(-error));
	watch->record.recovery.dump = REPAIR_NONE;
	watch_wake(watch);
}

/* A second look, as the service learns of a new client only after a moment. */
static bool is_open_anywhere(const struct gpu *gpu)
{
	AUTO_FREE struct finding *findings = calloc(MAX_FINDINGS, sizeof(*findings));
	const size_t count = findings ? scan_all(getppid(), findings, MAX_FINDINGS) : 0;

	for (size_t i = 0; i < count; i++)
		if (use_includes(&findings[i].use, gpu))
			return true;
	return !findings;
}

static void run_rebind(void *shared)
{
	struct repair_data *data = shared;
	const struct watch_record *record = &data->record;

	data->error = is_open_anywhere(&record->gpu)
			      ? -EUSERS
			      : gpu_rebind(&record->gpu, record->may_reset_bus, record->needs_bus_reset);
}

static void finish_rebind(void *owner, const void *shared)
{
	struct watch *watch = owner;
	struct watch_record *record = &watch->record;
	const int error = shared ? ((const struct repair_data *)shared)->error : -ETIMEDOUT;

	record->recovery.rebind = error == -EUSERS ? REPAIR_DUE : REPAIR_NONE;
	if (error == -EUSERS) {
		discovery_request(watch->manager);
		return;
	}
	if (error) {
		announce_step(watch, "rebind", NULL, "Cannot rebind GPU %s: %s", record->gpu.name,
			      strerror(-error));
	} else {
		announce_step(watch, "rebind", NULL, "Rebound GPU %s, and its driver has taken it again",
			      record->gpu.name);
		record->incident.outcome = OUTCOME_RECOVERED;
		watch_set_health(watch, HEALTH_OK);
	}
	watch_wake(watch);
}

bool repair_may_rebind(const struct watch *watch)
{
	const struct device *device = watch_device(watch);
	const enum rebinding rebinding = watch_setting(watch, GLOBAL_REBIND);

	if (!device || rebinding == REBIND_NEVER || watch_setting(watch, GLOBAL_RECOVERY) != RECOVERY_END)
		return false;
	return rebinding == REBIND_ALWAYS ||
	       !(device->compositor || device->gpu.is_boot_display || gpu_drives_display(&device->gpu));
}

const char *repair_refusal(const struct watch *watch)
{
	if (watch->record.recovery.rebind != REPAIR_DUE)
		return "";
	if (!repair_may_rebind(watch))
		return " and needs a rebind, which [Watchdog] does not allow for it";
	if (recovery_recent_resets(&watch->record.recovery, watch_setting(watch, GLOBAL_RESET_WINDOW)) >=
	    watch_setting(watch, GLOBAL_RESET_LIMIT))
		return " and has hung too often for another rebind";
	return " and needs a rebind, but programs still have it open";
}

void repair_init(struct watch *watch)
{
	static const struct task_type dump = { prepare, run_dump, finish_dump },
				      rebind = { prepare, run_rebind, finish_rebind };

	watch->dump_task = (struct task){ .type = &dump, .owner = watch, .helper = &watch->helper };
	watch->rebind_task = (struct task){ .type = &rebind, .owner = watch, .helper = &watch->helper };
}
