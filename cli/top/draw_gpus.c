/* Each GPU's figures, graphs and verdict. */
#include "cli/top/draw.h"
#include "cli/top/metrics.h"
#include "lib/text/message.h"

#define TALLEST_GRAPH 8
#define NARROWEST_GRAPH 19
#define LEVELS 8 /* in one line of a graph */
#define VERDICT_READINGS 5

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

static int64_t scale_of(const struct history *history, const struct graph *graph)
{
	const int64_t limit = metric_limit(&history->readings[history->count - 1], graph->sensor);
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
			mvaddstr(y, x, (locale_is_utf8() ? blocks : signs)[MIN(levels, LEVELS)]);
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
	int x = draw_text(y, 0, COLS, A_BOLD, "GPU %zu  %s", index, gpu->name);

	x = draw_text(y, x, COLS, A_NORMAL, " %s ", gpu->driver);
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		const struct value_text figure =
			metric_format(&monitor->samplers[index].reading.sensors, extras[i].sensor);

		if (*figure.text && x + 2 + (int)(strlen(extras[i].title) + strlen(figure.text)) <= COLS + 2)
			x = draw_text(y, x, COLS, A_NORMAL, " %s%s ", extras[i].title, figure.text);
	}
	mvhline(y, x, (locale_is_utf8() ? ACS_HLINE : '-') | A_DIM, COLS - x);
}

static void draw_verdict(int y, size_t index, const struct history *history, const struct monitor *monitor)
{
	const size_t count = MIN(history->count, VERDICT_READINGS);
	const struct sampler *sampler = &monitor->samplers[index];
	char warning[256];

	if (snapshot_explain_watchdog(monitor->snapshot.watchdogs[index], sampler->gpu->name, warning,
				      sizeof(warning))) {
		draw_text(y, 0, COLS, A_BOLD | COLOR_PAIR(COLOR_OF_HEAT), "%s", warning);
	} else if (sampler->rest_until_ns > 0) {
		draw_text(y, 0, COLS, A_NORMAL,
			  "Idle, and read only now and then so that it can fall asleep");
	} else {
		struct gpu_sensors average =
			count > 0 ? sensors_average(history->readings + history->count - count, count)
				  : sampler->reading.sensors;

		/* Other users' clients are not in that sum, so it proves no gaps in the work. */
		if (history->is_summed[GPU_SENSOR_BUSY_PERCENT])
			average.values[GPU_SENSOR_BUSY_PERCENT] = GPU_SENSOR_UNKNOWN;
		draw_text(y, 0, COLS, A_NORMAL, "%s", monitor_judge(monitor, index, &average).reason);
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
			metric_format(&history->readings[history->count - 1], graph->sensor);
		const int left = i * (width + 1);
		const int x = draw_text(y + 1, left, width, COLOR_PAIR(graph->color), "%s ", graph->title);

		draw_text(y + 1, x, left + width - x, *figure.text ? A_BOLD : A_DIM, "%s%s",
			  history->is_summed[graph->sensor] ? ">" : "",
			  *figure.text ? figure.text : "unknown");
		draw_graph(y + 2, left, graph_height, width, history, graph);
	}
	draw_verdict(y + 2 + graph_height, index, history, monitor);
}

int draw_gpus(int room, struct view *view, const struct monitor *monitor)
{
	const int count = (int)monitor->gpus.count;
	int y = 0;

	if (count == 0) {
		draw_text(0, 0, COLS, A_BOLD, "There is no GPU. If there should be one, see gpunice doctor.");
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
		draw_text(y++, 0, COLS, A_DIM, "%d of %d GPUs; left and right show the others", shown, count);
	return y;
}
