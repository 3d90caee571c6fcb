#include "service/top/screen.h"

#include "service/common/message.h"
#include "service/top/figures.h"

#include <curses.h>
#include <langinfo.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <wchar.h>

#define GPU_TEXT_LINES 3	       /* its title, its figures and its verdict */
#define GPU_LINES (GPU_TEXT_LINES + 1) /* with the lowest graph */
#define TALLEST_GRAPH 8
#define NARROWEST_GRAPH 19
#define LEVELS 8 /* in one line of a graph */
#define FEWEST_JOB_LINES 2
#define VERDICT_READINGS 5

enum color {
	COLOR_OF_BUSY = 1,
	COLOR_OF_POWER,
	COLOR_OF_HEAT,
	COLOR_OF_MEMORY,
};

static const struct graph {
	const char *title;
	enum gpu_sensor sensor;
	enum color color;
	int64_t least_scale; /* where there is no limit to go by */
} graphs[] = {
	{ "Busy", GPU_SENSOR_BUSY_PERCENT, COLOR_OF_BUSY, 100 },
	{ "Power", GPU_SENSOR_POWER_UW, COLOR_OF_POWER, 10000000 },
	{ "Temp", GPU_SENSOR_TEMPERATURE_MC, COLOR_OF_HEAT, 100000 },
	{ "Memory", GPU_SENSOR_MEMORY_USED_BYTES, COLOR_OF_MEMORY, 1 << 30 },
};

enum column {
	COLUMN_PID,
	COLUMN_USER,
	COLUMN_NAME,
	COLUMN_GPU,
	COLUMN_RULE,
	COLUMN_PRIORITY,
	COLUMN_SHARE,
	COLUMN_REACHED,
	COLUMN_SLICE,
	COLUMN_MEMORY,
	COLUMN_COUNT,
};

static const struct {
	const char *title;
	int width; /* negative: aligned to the right */
	int least_columns;
	bool grows;
} job_columns[COLUMN_COUNT] = {
	[COLUMN_PID] = { "PID", -7, 0, false },	     [COLUMN_USER] = { "USER", 7, 72, true },
	[COLUMN_NAME] = { "NAME", 12, 0, true },     [COLUMN_GPU] = { "GPU", 3, 56, false },
	[COLUMN_RULE] = { "RULE", 8, 65, true },     [COLUMN_PRIORITY] = { "PRIO", 6, 52, false },
	[COLUMN_SHARE] = { "SHARE", -6, 0, false },  [COLUMN_REACHED] = { "REACHED", -7, 0, false },
	[COLUMN_SLICE] = { "SLICE", -7, 44, false }, [COLUMN_MEMORY] = { "MEMORY", -6, 80, false },
};

static SCREEN *screen;
static bool is_utf8;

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
	is_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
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

/* Writes as much as fits the width and the screen, and returns the column after it. */
__attribute__((format(printf, 5, 6))) static int put(int y, int x, int width, attr_t attributes,
						     const char *format, ...)
{
	const int end = MIN(x + width, COLS);
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	AUTO_FREE char *shown = printable(text);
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

static int64_t scale_of(const struct history *history, const struct graph *graph)
{
	const int64_t limit = figure_limit(&history->readings[history->count - 1], graph->sensor);
	int64_t scale = graph->least_scale;

	for (size_t i = 0; i < history->count; i++)
		scale = MAX(scale, history->readings[i].values[graph->sensor]);
	return limit > 0 ? limit : scale;
}

/* The top is the limit. A reading of 0 is a line along the bottom, and a missing one is a gap. */
static void draw_graph(int top, int left, int height, int width, const struct history *history,
		       const struct graph *graph)
{
	static const char *const blocks[LEVELS + 1] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const signs[LEVELS + 1] = { " ", "_", "_", ".", ".", ":", ":", "#", "#" };
	const int64_t scale = scale_of(history, graph);

	for (int age = 0; height > 0 && age < width; age++) {
		const int64_t value =
			(size_t)age < history->count
				? history->readings[history->count - 1 - age].values[graph->sensor]
				: GPU_SENSOR_UNKNOWN;
		const int x = left + width - 1 - age;

		if (value == GPU_SENSOR_UNKNOWN)
			continue;
		int levels = (int)(MIN((double)MAX(value, 0) / (double)scale, 1) * height * LEVELS + 0.5);
		attrset(COLOR_PAIR(graph->color));
		if (levels == 0)
			mvaddch(top + height - 1, x, '_');
		for (int y = top + height - 1; levels > 0; y--, levels -= LEVELS)
			mvaddstr(y, x, (is_utf8 ? blocks : signs)[MIN(levels, LEVELS)]);
	}
	attrset(A_NORMAL);
}

static void draw_title(int y, size_t index, const struct monitor *monitor)
{
	static const struct {
		const char *title;
		enum gpu_sensor sensor;
	} extras[] = {
		{ "", GPU_SENSOR_CLOCK_HZ },
		{ "memory load ", GPU_SENSOR_MEMORY_BUSY_PERCENT },
		{ "hotspot ", GPU_SENSOR_HOTSPOT_MC },
	};
	const struct gpu *gpu = &monitor->gpus.items[index];
	int x = put(y, 0, COLS, A_BOLD, "GPU %zu  %s", index, gpu->name);

	x = put(y, x, COLS, A_NORMAL, " %s ", gpu->driver);
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		const struct value_text figure =
			figure_format(&monitor->gauges[index].reading.sensors, extras[i].sensor);

		if (*figure.text && x + 2 + (int)(strlen(extras[i].title) + strlen(figure.text)) <= COLS + 2)
			x = put(y, x, COLS, A_NORMAL, " %s%s ", extras[i].title, figure.text);
	}
	mvhline(y, x, (is_utf8 ? ACS_HLINE : '-') | A_DIM, COLS - x);
}

static void draw_verdict(int y, size_t index, const struct history *history, const struct monitor *monitor)
{
	const size_t count = MIN(history->count, VERDICT_READINGS);
	const struct gauge *gauge = &monitor->gauges[index];
	char warning[256];

	if (survey_explain_watchdog(monitor->survey.watchdogs[index], gauge->gpu->name, warning,
				    sizeof(warning))) {
		put(y, 0, COLS, A_BOLD | COLOR_PAIR(COLOR_OF_HEAT), "%s", warning);
	} else if (gauge->rest_until_ns > 0) {
		put(y, 0, COLS, A_NORMAL, "Idle, and read only now and then so that it can fall asleep");
	} else {
		struct gpu_sensors average =
			count > 0 ? sensors_average(history->readings + history->count - count, count)
				  : gauge->reading.sensors;

		/* Other users' clients are not in that sum, so it proves no gaps in the work. */
		if (history->is_summed[GPU_SENSOR_BUSY_PERCENT])
			average.values[GPU_SENSOR_BUSY_PERCENT] = GPU_SENSOR_UNKNOWN;
		put(y, 0, COLS, A_NORMAL, "%s", monitor_judge(monitor, index, &average).reason);
	}
}

static void draw_gpu(int y, int graph_height, size_t index, const struct view *view,
		     const struct monitor *monitor)
{
	const struct history *history = &view->histories[index];
	const int count = MIN(MAX((COLS + 1) / (NARROWEST_GRAPH + 1), 1), (int)ARRAY_SIZE(graphs));
	const int width = (COLS + 1) / count - 1;

	draw_title(y, index, monitor);
	for (int i = 0; history->count > 0 && i < count; i++) {
		const struct graph *graph = &graphs[i];
		const struct value_text figure =
			figure_format(&history->readings[history->count - 1], graph->sensor);
		const int left = i * (width + 1);
		const int x = put(y + 1, left, width, COLOR_PAIR(graph->color), "%s ", graph->title);

		put(y + 1, x, left + width - x, *figure.text ? A_BOLD : A_DIM, "%s%s",
		    history->is_summed[graph->sensor] ? ">" : "", *figure.text ? figure.text : "unknown");
		draw_graph(y + 2, left, graph_height, width, history, graph);
	}
	draw_verdict(y + 2 + graph_height, index, history, monitor);
}

/* Returns how many lines it took. */
static int draw_gpus(int room, struct view *view, const struct monitor *monitor)
{
	const int count = (int)monitor->gpus.count;
	int y = 0;

	if (count == 0) {
		put(0, 0, COLS, A_BOLD, "There is no GPU. If there should be one, see gpunice doctor.");
		return 2;
	}
	const int least = room > 2 * GPU_LINES ? GPU_LINES : GPU_TEXT_LINES;
	const bool is_paged = count > 1 && count * least > room;
	const int shown = MAX(is_paged ? (room - 1) / least : count, 1);
	const int spare = MAX((room - is_paged) / shown - GPU_TEXT_LINES, 0);
	const int gap = spare > 2;
	const int graph_height = MIN(spare - gap, TALLEST_GRAPH);

	view->first_gpu = MIN(view->first_gpu, (size_t)(count - shown));
	for (int i = 0; i < shown; i++, y += GPU_TEXT_LINES + graph_height + gap)
		draw_gpu(y, graph_height, view->first_gpu + i, view, monitor);
	if (is_paged)
		put(y++, 0, COLS, A_DIM, "%d of %d GPUs; left and right show the others", shown, count);
	return y;
}

static void draw_cells(int y, attr_t attributes, const char *const cells[COLUMN_COUNT])
{
	int spare = COLS + 1, growing = 0, x = 0;

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		if (COLS >= job_columns[i].least_columns) {
			spare -= abs(job_columns[i].width) + 1;
			growing += job_columns[i].grows;
		}
	mvhline(y, 0, ' ' | attributes, COLS);
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		const int extra = job_columns[i].grows ? MIN(MAX(spare, 0) / MAX(growing, 1), 16) : 0;
		const int width = abs(job_columns[i].width) + extra;

		if (COLS < job_columns[i].least_columns)
			continue;
		put(y, x, width, attributes, "%*s", job_columns[i].width < 0 ? width : 0,
		    *cells[i] ? cells[i] : "-");
		x += width + 1;
	}
}

/* As "0", "0,2" or "all". */
static struct value_text format_gpus(uint32_t gpus, size_t count)
{
	struct value_text ret = { "" };
	size_t length = 0;

	if (count > 2 && (size_t)__builtin_popcount(gpus) == count)
		return format_name("all");
	for (size_t i = 0; i < count && length < 8; i++)
		if (gpus & 1u << i)
			length += snprintf(ret.text + length, sizeof(ret.text) - length, "%s%zu",
					   length ? "," : "", i);
	return ret;
}

static void draw_row(int y, const struct row *row, bool is_chosen, const struct monitor *monitor)
{
	const struct survey_job *job = &row->job;
	struct value_text share = { "" }, reached = { "" }, slice = { "" }, memory = { "" };
	const struct value_text pid = format_whole_number(job->pid),
				gpus = format_gpus(job->gpus, monitor->gpus.count);

	if (job->is_paused || job->is_held)
		share = format_name(job->is_paused ? "paused" : "held");
	else if (job->is_managed)
		(void)FORMAT_INTO(share.text, "%s%.10s", job->share_is_unenforced ? "!" : "",
				  format_percent(job->share).text);
	if (row->reached >= 0)
		(void)FORMAT_INTO(reached.text, "%.0f%%", (double)row->reached * 100 / SHARE_FULL);
	if (job->longest_slice_ns > 0)
		slice = format_rough_duration(job->longest_slice_ns);
	if (row->memory_bytes >= 0)
		memory = figure_format_bytes(row->memory_bytes);
	draw_cells(y, (is_chosen ? A_REVERSE : A_NORMAL) | COLOR_PAIR(job->is_paused ? COLOR_OF_POWER : 0),
		   (const char *[COLUMN_COUNT]){
			   [COLUMN_PID] = pid.text,
			   [COLUMN_USER] = job->user,
			   [COLUMN_NAME] = job->name,
			   [COLUMN_GPU] = gpus.text,
			   [COLUMN_RULE] = job->is_compositor && !*job->rules ? "(display)" : job->rules,
			   [COLUMN_PRIORITY] = job->priority,
			   [COLUMN_SHARE] = share.text,
			   [COLUMN_REACHED] = reached.text,
			   [COLUMN_SLICE] = slice.text,
			   [COLUMN_MEMORY] = memory.text,
		   });
}

static void draw_jobs(int top, int height, struct view *view, const struct monitor *monitor)
{
	const struct row *chosen = view_chosen_row(view);
	const char *titles[COLUMN_COUNT];

	if (height < 2)
		return;
	const bool is_cut = view->row_count > (size_t)height - 1 && height > 2;
	const size_t shown = MIN(view->row_count, (size_t)height - 1 - is_cut);

	for (size_t i = 0; i < COLUMN_COUNT; i++)
		titles[i] = job_columns[i].title;
	draw_cells(top, A_BOLD | A_UNDERLINE, titles);
	if (chosen) {
		const size_t index = chosen - view->rows;

		view->first_row = MAX(MIN(view->first_row, index), index + 1 - MIN(shown, index + 1));
	}
	view->first_row = MIN(view->first_row, view->row_count - shown);
	for (size_t i = 0; i < shown; i++) {
		const struct row *row = &view->rows[view->first_row + i];

		draw_row(top + 1 + (int)i, row, row == chosen, monitor);
	}
	if (is_cut)
		put(top + height - 1, 8, COLS, A_DIM, "and %zu more", view->row_count - shown);
	if (view->row_count == 0 && monitor->survey.time_ns > 0)
		put(top + 1, 8, COLS, A_DIM, "no clients");
}

static void draw_keys(int y)
{
	static const char *const keys[][2] = {
		{ "q", "quit" },	 { "up down", "choose" }, { "+ -", "share" },
		{ "s", "type a share" }, { "p", "pause" },	  { "r", "resume" },
	};

	for (int i = 0, x = 0; i < (int)ARRAY_SIZE(keys); i++) {
		x = put(y, x, COLS, A_BOLD, "%s", keys[i][0]);
		x = put(y, x, COLS, A_DIM, " %s   ", keys[i][1]);
	}
}

static void draw_news(int y, const struct view *view, const struct monitor *monitor)
{
	if (monitor->survey.has_service || monitor->survey.time_ns == 0)
		put(y, put(y, 0, COLS, A_BOLD, "Queue: "), COLS, A_NORMAL, "%s", view->queue);
	else
		put(y, put(y, 0, COLS, A_BOLD, "Service: "), COLS, A_NORMAL, "%s, so there is no queue%s",
		    now_ns() < monitor->service_is_silent_until_ns ? "no answer" : "not running",
		    getuid() == 0 ? "" : ", and only your own programs show");
	put(y + 1, put(y + 1, 0, COLS, A_BOLD, "Last incident: "), COLS, A_NORMAL, "%s", view->incident);
}

void screen_draw(struct view *view, const struct monitor *monitor)
{
	const int footer = LINES >= 12 ? 3 : LINES >= 4 || *view->message ? 1 : 0;
	const int body = LINES - footer;
	const int job_room = MIN(body / 3, body - 1 - (int)monitor->gpus.count * GPU_LINES);
	const int job_lines = 1 + MAX(MIN((int)view->row_count, job_room), FEWEST_JOB_LINES);

	erase();
	const int taken = draw_gpus(body - job_lines, view, monitor);
	draw_jobs(taken, body - taken, view, monitor);
	if (footer > 0 && move(body, 0) == OK)
		clrtobot();
	if (footer > 1)
		draw_news(body, view, monitor);
	/* A long message goes on in the place of the news. */
	if (*view->message) {
		const int length = (int)strlen(view->message);
		const int lines = MIN(howmany(length, COLS), footer);

		move(LINES - lines, 0);
		clrtobot();
		for (int i = 0; i < lines; i++)
			put(LINES - lines + i, 0, COLS, A_BOLD, "%.*s", COLS, view->message + i * COLS);
	} else if (footer > 0) {
		draw_keys(LINES - 1);
	}
	curs_set(view->message_is_prompt);
	refresh();
}
