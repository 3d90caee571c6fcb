#include "cli/run/displays.h"

#include "lib/process/scan.h"

#include <systemd/sd-login.h>

/* A look at the files of all processes takes some milliseconds. */
#define SCAN_INTERVAL_NS (3 * NS_PER_S)
#define MOST_FINDINGS 1024

static bool is_hybrid(const struct desktop *desktop)
{
	for (size_t i = 0; i < desktop->gpu_count; i++)
		if (desktop_is_hybrid(desktop, &desktop->gpus[i]))
			return true;
	return false;
}

static bool sees_desktop_programs(void)
{
	uid_t uid;

	return geteuid() == 0 || sd_seat_get_active("seat0", NULL, &uid) < 0 || uid == geteuid();
}

/* A process that has a page belongs to a job. */
static void find_renderers(struct desktop *desktop, const struct gpu *gpus)
{
	AUTO_FREE struct finding *findings =
		sees_desktop_programs() ? calloc(MOST_FINDINGS, sizeof(*findings)) : NULL;
	const size_t count = findings ? scan_all(getpid(), findings, MOST_FINDINGS) : 0;

	for (size_t i = 0; i < desktop->gpu_count; i++) {
		desktop->gpus[i].may_render = !findings;
		for (size_t j = 0; j < count; j++)
			desktop->gpus[i].may_render |=
				!findings[j].use.page_inode && use_includes(&findings[j].use, &gpus[i]);
	}
}

void displays_look(struct displays *displays, int64_t now_ns)
{
	struct desktop *desktop = &displays->desktop;
	AUTO_FREE struct gpu *gpus = NULL;
	const int count = gpu_discover(&gpu_system_roots, &gpus);

	if (!displays->has_opened_session)
		session_open(&displays->session);
	displays->has_opened_session = true;
	desktop->session_hz = session_read_hz(&displays->session);
	desktop_read(desktop, gpus, MAX(count, 0));
	if (now_ns >= displays->next_scan_ns && is_hybrid(desktop)) {
		find_renderers(desktop, gpus);
		displays->next_scan_ns = now_ns + SCAN_INTERVAL_NS;
	}
}
