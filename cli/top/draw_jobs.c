/* The table of jobs. */
#include "cli/top/draw.h"
#include "cli/top/metrics.h"
#include "lib/text/apis.h"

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
	COLUMN_API,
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
	[COLUMN_API] = { "API", 6, 87, true },
};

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
		draw_text(y, x, width, attributes, "%*s", job_columns[i].width < 0 ? width : 0,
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
	const struct snapshot_job *job = &row->job;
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
		memory = metric_format_bytes(row->memory_bytes);
	draw_cells(y, (is_chosen ? A_REVERSE : A_NORMAL) | COLOR_PAIR(job->is_paused ? COLOR_OF_POWER : 0),
		   (const char *[COLUMN_COUNT]){
			   [COLUMN_PID] = job->pid ? pid.text : "",
			   [COLUMN_USER] = job->user,
			   [COLUMN_NAME] = job->name,
			   [COLUMN_GPU] = gpus.text,
			   [COLUMN_RULE] = job->is_compositor && !*job->rules ? "(display)" : job->rules,
			   [COLUMN_PRIORITY] = job->priority,
			   [COLUMN_SHARE] = share.text,
			   [COLUMN_REACHED] = reached.text,
			   [COLUMN_SLICE] = slice.text,
			   [COLUMN_MEMORY] = memory.text,
			   [COLUMN_API] = apis_format(job->apis).text,
		   });
}

void draw_jobs(int top, int height, struct view *view, const struct monitor *monitor)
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
		draw_text(top + height - 1, 8, COLS, A_DIM, "and %zu more", view->row_count - shown);
	if (view->row_count == 0 && monitor->snapshot.time_ns > 0)
		draw_text(top + 1, 8, COLS, A_DIM, "no clients");
}
