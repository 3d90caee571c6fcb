#include "lib/supervision/slice_length.h"

/* Each pass of a frame waits for a slice, and several passes have to fit in one refresh period. */
#define SLICES_PER_FRAME 8

int64_t slice_ns_at_rate(unsigned refresh_hz)
{
	const int64_t ns = refresh_hz ? NS_PER_S / refresh_hz / SLICES_PER_FRAME : LONG_SLICE_NS;
	const int64_t round_ns = ns >= NS_PER_MS ? 100 * NS_PER_US : 10 * NS_PER_US;

	return MIN(MAX(ns - ns % round_ns, SHORTEST_SLICE_NS), LONG_SLICE_NS);
}

static struct refresh find_refresh(const struct settings *settings, const struct desktop *desktop,
				   const char *address)
{
	const int64_t period_ns = settings->values[SETTING_REFRESH_RATE];

	if (period_ns == 0)
		return desktop_refresh(desktop, address);
	return (struct refresh){ SLICE_STATED,
				 period_ns == REFRESH_OFF ? 0 : (NS_PER_S + period_ns / 2) / period_ns };
}

/* A display that is only stated or assumed may be a remote one, of which the seats know nothing. */
static bool is_unwatched(struct refresh refresh, enum user_state user)
{
	return refresh.hz > 0 &&
	       (user == USER_AWAY || (user == USER_NOT_AT_SEAT && refresh.source == SLICE_MONITOR));
}

struct slice slice_choose(const struct settings *settings, const struct slice_facts *facts,
			  const char *address)
{
	const struct refresh refresh = find_refresh(settings, facts->desktop, address);
	struct slice slice = { slice_ns_at_rate(refresh.hz), refresh.source, refresh.hz };

	if (settings->values[SETTING_TIME_SLICE])
		slice = (struct slice){ settings->values[SETTING_TIME_SLICE], SLICE_FIXED, refresh.hz };
	else if (is_unwatched(refresh, facts->user))
		slice = (struct slice){ LONG_SLICE_NS, SLICE_AWAY, refresh.hz };
	if (facts->longest_ns > 0 && facts->longest_ns < slice.ns)
		slice = (struct slice){ facts->longest_ns, SLICE_SHORTENED, refresh.hz };
	return slice;
}

void slices_write(struct page *page, const struct settings *settings, const struct slice_facts *facts)
{
	const struct slice shortest = slice_choose(settings, facts, "");

	page->settings.slice_ns = shortest.ns;
	page->settings.slice_source = shortest.source;
	page->settings.refresh_hz = shortest.refresh_hz;
	for (struct page_device *device = page->devices; device < page->devices + DEVICES_MAX && device->key;
	     device++) {
		char address[PCI_ADDRESS_SIZE] = "";

		memcpy(address, device->address, sizeof(address) - 1);
		const struct slice slice = slice_choose(settings, facts, address);
		device->slice_source = slice.source;
		device->refresh_hz = slice.refresh_hz;
		device->slice_ns = slice.ns;
	}
}

struct slice slice_of_device(const struct page *page, const struct page_device *device)
{
	struct slice slice = { device->slice_ns, device->slice_source, device->refresh_hz };

	if (slice.ns == 0)
		slice = (struct slice){ page->settings.slice_ns, page->settings.slice_source,
					page->settings.refresh_hz };
	slice.ns = MAX(slice.ns, 0);
	slice.source %= SLICE_SOURCE_COUNT;
	return slice;
}

struct slice_origin slice_describe(struct slice slice)
{
	static const char *const phrases[SLICE_SOURCE_COUNT] = {
		[SLICE_FIXED] = "TimeSlice=",
		[SLICE_STATED] = "a stated refresh rate",
		[SLICE_MODE] = "the display's mode",
		[SLICE_MONITOR] = "the monitor's fastest mode",
		[SLICE_ASSUMED] = "an assumed refresh rate",
		[SLICE_NO_DISPLAY] = "the lack of a display",
		[SLICE_AWAY] = "the user being away",
		[SLICE_SHORTENED] = "the watchdog, after a hang",
	};
	struct slice_origin origin;

	if (slice.source < SLICE_STATED || slice.source > SLICE_ASSUMED)
		snprintf(origin.text, sizeof(origin.text), "%s", phrases[slice.source]);
	else if (slice.refresh_hz == 0)
		snprintf(origin.text, sizeof(origin.text), "RefreshRate=off");
	else
		snprintf(origin.text, sizeof(origin.text), "%s of %u Hz", phrases[slice.source],
			 slice.refresh_hz);
	return origin;
}
