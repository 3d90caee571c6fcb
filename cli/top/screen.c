#include "cli/top/screen.h"

#include "cli/top/draw.h"
#include "lib/text/message.h"

#include <stdarg.h>
#include <sys/ioctl.h>
#include <wchar.h>

#define FEWEST_JOB_LINES 2

static SCREEN *screen;

bool screen_open(void)
{
	static const short colors[] = {
		[COLOR_OF_BUSY] = COLOR_GREEN,
		[COLOR_OF_POWER] = COLOR_YELLOW,
		[COLOR_OF_HEAT] = COLOR_RED,
		[COLOR_OF_MEMORY] = COLOR_CYAN,
	};

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		say("top needs a terminal; for a script, use gpunice status --json or --prometheus");
		return false;
	}
	screen = newterm(NULL, stdout, stdin);
	if (!screen || !tigetstr("cup")) {
		screen_close();
		say("top cannot draw on a terminal of the type '%s'; set TERM, as in TERM=xterm",
		    getenv("TERM") ?: "");
		return false;
	}
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(50);
	if (!*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK) {
		const short background = use_default_colors() == OK ? -1 : COLOR_BLACK;

		for (size_t i = COLOR_OF_BUSY; i < ARRAY_SIZE(colors); i++)
			init_pair((short)i, colors[i], background);
	}
	return true;
}

void screen_close(void)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen);
	screen = NULL;
}

void screen_resize(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

int draw_text(int y, int x, int width, attr_t attributes, const char *format, ...)
{
	const int end = MIN(x + width, COLS);
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	AUTO_FREE char *shown = printable_in_cells(text);
	wchar_t character;
	attrset(attributes);
	for (const char *next = shown ?: ""; *next && y < LINES;) {
		const size_t length = mbrtowc(&character, next, MB_CUR_MAX, &(mbstate_t){ 0 });
		/* Some characters without a width turn the rest of the line round. */
		const int columns = wcwidth(character);

		if (length > MB_CUR_MAX || x + MAX(columns, 1) > end)
			break;
		mvaddnstr(y, x, columns > 0 ? next : "?", columns > 0 ? (int)length : 1);
		x += MAX(columns, 1);
		next += length;
	}
	attrset(A_NORMAL);
	return x;
}

static void draw_keys(int y)
{
	static const char *const keys[][2] = {
		{ "q", "quit" },	 { "up down", "choose" }, { "+ -", "share" },
		{ "s", "type a share" }, { "p", "pause" },	  { "r", "resume" },
	};

	for (int i = 0, x = 0; i < (int)ARRAY_SIZE(keys); i++) {
		x = draw_text(y, x, COLS, A_BOLD, "%s", keys[i][0]);
		x = draw_text(y, x, COLS, A_DIM, " %s   ", keys[i][1]);
	}
}

static void draw_footer(int y, const struct view *view, const struct monitor *monitor)
{
	if (monitor->snapshot.has_service || monitor->snapshot.time_ns == 0)
		draw_text(y, draw_text(y, 0, COLS, A_BOLD, "Queue: "), COLS, A_NORMAL, "%s", view->queue);
	else
		draw_text(y, draw_text(y, 0, COLS, A_BOLD, "Service: "), COLS, A_NORMAL,
			  "%s, so there is no queue%s",
			  now_ns() < monitor->service_is_silent_until_ns ? "no answer" : "not running",
			  getuid() == 0 ? "" : ", and only your own programs show");
	draw_text(y + 1, draw_text(y + 1, 0, COLS, A_BOLD, "Last incident: "), COLS, A_NORMAL, "%s",
		  view->incident);
}

void screen_draw(struct view *view, const struct monitor *monitor)
{
	const int footer_lines = LINES >= 12 ? 3 : (LINES >= 4 || *view->message);
	const int body = LINES - footer_lines;
	const int job_room = MIN(body / 3, body - 1 - (int)monitor->gpus.count * GPU_LINES);
	const int job_lines = 1 + MAX(MIN((int)view->row_count, job_room), FEWEST_JOB_LINES);

	erase();
	const int taken = draw_gpus(body - job_lines, view, monitor);
	draw_jobs(taken, body - taken, view, monitor);
	if (footer_lines > 0 && move(body, 0) == OK)
		clrtobot();
	if (footer_lines > 1)
		draw_footer(body, view, monitor);
	/* A long message goes on in the place of the footer. */
	if (*view->message) {
		const int length = (int)strlen(view->message);
		const int lines = MIN(howmany(length, COLS), footer_lines);

		move(LINES - lines, 0);
		clrtobot();
		for (int i = 0; i < lines; i++)
			draw_text(LINES - lines + i, 0, COLS, A_BOLD, "%.*s", COLS, view->message + i * COLS);
	} else if (footer_lines > 0) {
		draw_keys(LINES - 1);
	}
	curs_set(view->message_is_prompt);
	refresh();
}
