#include "lib/display/desktop.h"

#include <string.h>

static const struct refresh assumed = { SLICE_ASSUMED, ASSUMED_HZ };

void desktop_read(struct desktop *desktop, const struct gpu *gpus, size_t count)
{
	desktop->gpu_count = MIN(count, DESKTOP_GPUS);
	for (size_t i = 0; i < desktop->gpu_count; i++) {
		memcpy(desktop->gpus[i].name, gpus[i].name, GPU_NAME_SIZE);
		desktop->gpus[i].display = gpu_read_display(&gpus[i]);
	}
}

static struct refresh refresh_of_monitor(struct gpu_display display)
{
	if (!display.is_there)
		return (struct refresh){ SLICE_NO_DISPLAY, 0 };
	return display.highest_hz ? (struct refresh){ SLICE_MONITOR, display.highest_hz } : assumed;
}

static struct refresh fastest_display(const struct desktop *desktop)
{
	struct refresh fastest = { SLICE_NO_DISPLAY, 0 };

	if (desktop->session_hz)
		return (struct refresh){ SLICE_MODE, desktop->session_hz };
	for (size_t i = 0; i < desktop->gpu_count; i++)
		if (refresh_of_monitor(desktop->gpus[i].display).hz > fastest.hz)
			fastest = refresh_of_monitor(desktop->gpus[i].display);
	return fastest;
}

bool desktop_is_hybrid(const struct desktop *desktop, const struct desktop_gpu *gpu)
{
	return !gpu->display.is_there && fastest_display(desktop).hz > 0;
}

struct refresh desktop_refresh(const struct desktop *desktop, const char *address)
{
	if (strcmp(address, "cpu") == 0)
		return assumed;
	for (const struct desktop_gpu *gpu = desktop->gpus; gpu < desktop->gpus + desktop->gpu_count; gpu++) {
		if (strcmp(gpu->name, address) != 0)
			continue;
		/* A compositor draws on one GPU for the monitors of all, so any may have the fastest to
		 * serve. */
		return gpu->display.is_there || gpu->may_render ? fastest_display(desktop)
								: refresh_of_monitor(gpu->display);
	}
	return fastest_display(desktop).hz > ASSUMED_HZ ? fastest_display(desktop) : assumed;
}
