#include "cli/top/view.h"

static void add_known(int64_t *sum, int64_t amount)
{
	if (amount >= 0)
		*sum = MAX(*sum, 0) + amount;
}

static void record(struct history *history, const struct sampler_reading *reading)
{
	int64_t share = SNAPSHOT_UNKNOWN, bytes = SNAPSHOT_UNKNOWN;

	if (reading->state == READING_PENDING)
		return;
	if (history->count == HISTORY_LENGTH)
		memmove(history->readings, history->readings + 1,
			--history->count * sizeof(*history->readings));
	history->readings[history->count] = reading->sensors;

	for (size_t i = 0; i < reading->process_count; i++) {
		add_known(&share, reading->processes[i].share);
		add_known(&bytes, reading->processes[i].memory_bytes);
	}
	int64_t *values = history->readings[history->count++].values;
	bool *is_summed = history->is_summed;

	is_summed[GPU_SENSOR_BUSY_PERCENT] =
		values[GPU_SENSOR_BUSY_PERCENT] == GPU_SENSOR_UNKNOWN && share >= 0;
	is_summed[GPU_SENSOR_MEMORY_USED_BYTES] =
		values[GPU_SENSOR_MEMORY_USED_BYTES] == GPU_SENSOR_UNKNOWN && bytes >= 0;
	if (is_summed[GPU_SENSOR_BUSY_PERCENT])
		values[GPU_SENSOR_BUSY_PERCENT] = MIN(share, SHARE_FULL) * 100 / SHARE_FULL;
	if (is_summed[GPU_SENSOR_MEMORY_USED_BYTES])
		values[GPU_SENSOR_MEMORY_USED_BYTES] = bytes;
}

static const struct row *find_row(const struct row *rows, size_t count, pid_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (pid > 0 && (rows[i].job.pid == pid || rows[i].job.supervisor == pid))
			return &rows[i];
	return NULL;
}

static void add_drivers_figures(struct row *row, const struct sampler_reading *reading)
{
	for (size_t i = 0; i < reading->process_count; i++)
		for (size_t j = 0; j < row->job.process_count; j++)
			if (reading->processes[i].pid == row->job.processes[j]) {
				add_known(&row->reached, reading->processes[i].share);
				add_known(&row->memory_bytes, reading->processes[i].memory_bytes);
			}
}

/* The driver misses ROCm's work and other users', and the job's counter all that bypasses the layer. */
static void add_own_figures(struct row *row, const struct row *earlier)
{
	const int64_t elapsed_ns = row->time_ns - earlier->time_ns;

	if (elapsed_ns == 0) {
		row->reached = earlier->reached;
		return;
	}
	if (row->job.is_counted_rarely) {
		if (row->reached < 0 && row->job.busy_percent >= 0)
			row->reached = row->job.busy_percent * (SHARE_FULL / 100);
	} else if (earlier->job.busy_ns >= 0 && row->job.busy_ns >= earlier->job.busy_ns) {
		const double share =
			(double)(row->job.busy_ns - earlier->job.busy_ns) * SHARE_FULL / (double)elapsed_ns;

		row->reached = MAX(row->reached, (int64_t)MIN(share, DEVICES_MAX * SHARE_FULL));
	}
	/* A launch or a freeze falls on one side of a reading, which makes single readings jump. */
	if (row->reached > 0 && earlier->reached > 0)
		row->reached = (row->reached + earlier->reached) / 2;
}

/* Managed jobs first and the others by their load, in steps, so that rows seldom change places. */
static int64_t rank(const struct row *row)
{
	if (row->job.is_managed || row->job.is_paused)
		return INT32_MAX;
	return row->reached < SHARE_FULL / 100 ? 0 : 1 + row->reached / (SHARE_FULL / 10);
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *first = a, *second = b;

	/* A job whose pid is hidden cannot be chosen, and would stop the cursor. */
	if (!first->job.pid != !second->job.pid)
		return first->job.pid ? -1 : 1;
	return (int)(rank(second) - rank(first)) ?: first->job.pid - second->job.pid;
}

void view_advance(struct view *view, const struct monitor *monitor)
{
	const struct snapshot *snapshot = &monitor->snapshot;
	AUTO_FREE struct row *rows = calloc(snapshot->job_count + 1, sizeof(*rows));

	for (size_t i = 0; i < monitor->gpus.count; i++)
		record(&view->histories[i], &monitor->samplers[i].reading);
	if (!rows)
		return;
	for (size_t i = 0; i < snapshot->job_count; i++) {
		const struct row *earlier = find_row(view->rows, view->row_count, snapshot->jobs[i].pid);

		rows[i] = (struct row){ snapshot->jobs[i], snapshot->time_ns, SNAPSHOT_UNKNOWN,
					SNAPSHOT_UNKNOWN };
		for (size_t j = 0; j < monitor->gpus.count; j++)
			add_drivers_figures(&rows[i], &monitor->samplers[j].reading);
		if (earlier)
			add_own_figures(&rows[i], earlier);
	}
	view->row_count = snapshot->job_count;
	qsort(rows, view->row_count, sizeof(*rows), compare_rows);
	memcpy(view->rows, rows, view->row_count * sizeof(*rows));
	if (view->chosen == 0)
		view_choose(view, 0);
}

struct row *view_chosen_row(struct view *view)
{
	return (struct row *)find_row(view->rows, view->row_count, view->chosen);
}

void view_choose(struct view *view, int step)
{
	const struct row *row = view_chosen_row(view);
	const int64_t index = row ? row - view->rows + step : 0;

	if (view->row_count > 0)
		view->chosen =
			view->rows[MIN((size_t)MAX(index, 0), view->row_count - 1)].job.pid ?: view->chosen;
}
