#include "service/agent/session.h"

#include "base/base.h"

#include <string.h>
#include <wayland-client.h>
#include <xcb/randr.h>

static void on_geometry(void *output, struct wl_output *proxy, int32_t x, int32_t y, int32_t width_mm,
			int32_t height_mm, int32_t subpixel, const char *make, const char *model,
			int32_t transform)
{
	(void)output, (void)proxy, (void)x, (void)y, (void)width_mm, (void)height_mm;
	(void)subpixel, (void)make, (void)model, (void)transform;
}

static void on_mode(void *output, struct wl_output *proxy, uint32_t flags, int32_t width, int32_t height,
		    int32_t millihertz)
{
	(void)proxy, (void)width, (void)height;
	if (flags & WL_OUTPUT_MODE_CURRENT)
		((struct session_output *)output)->hz = ((unsigned)MAX(millihertz, 0) + 500) / 1000;
}

static void on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
		      uint32_t version)
{
	static const struct wl_output_listener listener = { .geometry = on_geometry, .mode = on_mode };
	struct session *session = data;
	struct session_output *output = session->outputs;

	(void)version;
	while (output < session->outputs + SESSION_OUTPUTS && output->proxy)
		output++;
	if (output == session->outputs + SESSION_OUTPUTS || strcmp(interface, wl_output_interface.name) != 0)
		return;
	*output =
		(struct session_output){ wl_registry_bind(registry, name, &wl_output_interface, 1), name, 0 };
	if (output->proxy)
		wl_output_add_listener(output->proxy, &listener, output);
}

static void on_global_removed(void *data, struct wl_registry *registry, uint32_t name)
{
	struct session *session = data;

	(void)registry;
	for (size_t i = 0; i < SESSION_OUTPUTS; i++)
		if (session->outputs[i].proxy && session->outputs[i].name == name) {
			wl_output_destroy(session->outputs[i].proxy);
			session->outputs[i] = (struct session_output){ 0 };
		}
}

static int open_wayland(struct session *session)
{
	static const struct wl_registry_listener listener = { on_global, on_global_removed };

	if (!(session->wayland = wl_display_connect(NULL)) ||
	    !(session->registry = wl_display_get_registry(session->wayland)))
		return -1;
	wl_registry_add_listener(session->registry, &listener, session);
	return wl_display_get_fd(session->wayland);
}

static unsigned read_wayland(struct session *session)
{
	unsigned hz = 0;

	/* The first brings new outputs, and the second their modes. */
	for (int i = 0; i < 2; i++)
		if (wl_display_roundtrip(session->wayland) < 0)
			return 0;
	for (size_t i = 0; i < SESSION_OUTPUTS; i++)
		hz = MAX(hz, session->outputs[i].hz);
	return hz;
}

static xcb_window_t root_of(xcb_connection_t *x11)
{
	return xcb_setup_roots_iterator(xcb_get_setup(x11)).data->root;
}

static int open_x11(struct session *session)
{
	/* A forwarded display is another machine's. */
	if (*(getenv("DISPLAY") ?: "") != ':')
		return -1;

	xcb_connection_t *x11 = xcb_connect(NULL, NULL);
	if (xcb_connection_has_error(x11) || !xcb_get_extension_data(x11, &xcb_randr_id)->present) {
		xcb_disconnect(x11);
		return -1;
	}
	session->x11 = x11;
	free(xcb_randr_query_version_reply(x11, xcb_randr_query_version(x11, 1, 3), NULL));
	xcb_randr_select_input(x11, root_of(x11), XCB_RANDR_NOTIFY_MASK_CRTC_CHANGE);
	return xcb_get_file_descriptor(x11);
}

static unsigned rate_of_mode(const xcb_randr_get_screen_resources_current_reply_t *screen,
			     xcb_randr_mode_t id)
{
	const xcb_randr_mode_info_t *modes = xcb_randr_get_screen_resources_current_modes(screen);

	for (const xcb_randr_mode_info_t *mode = modes; mode < modes + screen->num_modes; mode++) {
		const uint64_t pixels = (uint64_t)mode->htotal * mode->vtotal;

		if (mode->id == id && pixels > 0)
			return (mode->dot_clock + pixels / 2) / pixels;
	}
	return 0;
}

/* The plain request for the resources would make the server probe its connectors, and wake their GPUs. */
static unsigned ask_x11(xcb_connection_t *x11)
{
	AUTO_FREE xcb_randr_get_screen_resources_current_reply_t *screen =
		xcb_randr_get_screen_resources_current_reply(
			x11, xcb_randr_get_screen_resources_current(x11, root_of(x11)), NULL);
	unsigned hz = 0;

	for (int i = 0; screen && i < screen->num_crtcs; i++) {
		const xcb_randr_crtc_t id = xcb_randr_get_screen_resources_current_crtcs(screen)[i];
		AUTO_FREE xcb_randr_get_crtc_info_reply_t *crtc = xcb_randr_get_crtc_info_reply(
			x11, xcb_randr_get_crtc_info(x11, id, screen->config_timestamp), NULL);

		if (crtc)
			hz = MAX(hz, rate_of_mode(screen, crtc->mode));
	}
	return hz;
}

static bool drain_events(xcb_connection_t *x11)
{
	bool any = false;

	for (xcb_generic_event_t *event; (event = xcb_poll_for_event(x11)); free(event))
		any = true;
	return any;
}

static unsigned read_x11(xcb_connection_t *x11)
{
	unsigned hz;

	/* An event that came with the replies would not make the descriptor readable again. */
	do
		hz = xcb_connection_has_error(x11) ? 0 : ask_x11(x11);
	while (drain_events(x11));
	return hz;
}

int session_open(struct session *session)
{
	if (*(getenv("WAYLAND_DISPLAY") ?: "") || strcmp(getenv("XDG_SESSION_TYPE") ?: "", "wayland") == 0)
		return open_wayland(session);
	return open_x11(session);
}

unsigned session_read_hz(struct session *session)
{
	if (session->registry)
		return read_wayland(session);
	return session->x11 ? read_x11(session->x11) : 0;
}
