#include "cli/top/verdict.h"

/* In percent. These are rules of thumb, which is why the reasons say "likely". */
#define IDLE_BELOW 3
#define DESKTOP_BELOW 30 /* a compositor and a browser alone keep a GPU this busy */
#define FULL_FROM 90
#define BANDWIDTH_FROM 75 /* memory hardly ever reaches its nominal rate */
#define LOW_POWER_BELOW 70
#define POWER_LIMIT_FROM 95
#define SHARE_USED_FROM 75 /* a job that uses less of its share is not held by it */

#define HEAT_MARGIN_MC 2000

/* Negative if either is unknown. */
static double power_percent(const int64_t *values)
{
	const int64_t power_uw = values[GPU_SENSOR_POWER_UW], limit_uw = values[GPU_SENSOR_POWER_LIMIT_UW];

	return power_uw >= 0 && limit_uw > 0 ? 100 * (double)power_uw / (double)limit_uw : -1;
}

static bool is_near(int64_t temperature_mc, int64_t limit_mc)
{
	return limit_mc > 0 && temperature_mc >= limit_mc - HEAT_MARGIN_MC;
}

static bool is_hot(const int64_t *values)
{
	return values[GPU_SENSOR_HEAT_THROTTLED] > 0 ||
	       is_near(values[GPU_SENSOR_TEMPERATURE_MC], values[GPU_SENSOR_TEMPERATURE_LIMIT_MC]) ||
	       is_near(values[GPU_SENSOR_HOTSPOT_MC], values[GPU_SENSOR_HOTSPOT_LIMIT_MC]);
}

/* Why a GPU that has no gaps in its work is not faster. */
static struct gpu_verdict judge_full(const int64_t *values)
{
	const double power = power_percent(values);

	if (values[GPU_SENSOR_MEMORY_BUSY_PERCENT] >= BANDWIDTH_FROM)
		return (struct gpu_verdict){
			"memory-bound", "Likely bound by memory bandwidth: more jobs at once would not help"
		};
	/*
	 * Units that wait for scattered reads count as busy, and load neither the controller nor the supply.
	 */
	if (power >= 0 && power < LOW_POWER_BELOW)
		return (struct gpu_verdict){
			"memory-bound",
			"Likely bound by memory: busy at low power, so its units mostly wait for data"
		};
	if (power >= 0)
		return (struct gpu_verdict){ "working", "Working hard: busy, and at high power" };
	return (struct gpu_verdict){ "busy",
				     "Busy; without its power and limit, there is no telling how hard" };
}

struct gpu_verdict gpu_verdict_judge(enum reading_state state, const struct gpu_sensors *sensors,
				     const struct throttling *throttling)
{
	const int64_t *values = sensors->values;
	const int64_t busy = values[GPU_SENSOR_BUSY_PERCENT];
	const bool is_known = busy != GPU_SENSOR_UNKNOWN;

	if (state == READING_PENDING)
		return (struct gpu_verdict){ "unknown", "Its sensors have not been read yet" };
	if (state == READING_OVERDUE)
		return (struct gpu_verdict){ "no-answer", "Its driver does not answer: the GPU may be hung" };
	if (state == READING_ASLEEP)
		return (struct gpu_verdict){ "asleep", "Asleep, and left so" };

	if (is_known && busy < FULL_FROM && throttling->has_halted_work)
		return (struct gpu_verdict){ "held", "Held by gpunice: work on it is paused" };
	if (is_known && busy < FULL_FROM && throttling->shares > 0 &&
	    (busy + 1) * 100 * 100 >= throttling->shares * SHARE_USED_FROM)
		return (struct gpu_verdict){ "held", "Held by gpunice: its jobs have reached their share" };
	if (is_known && busy < IDLE_BELOW)
		return (struct gpu_verdict){ "idle", "Idle" };
	if (is_known && busy < DESKTOP_BELOW && !throttling->has_jobs)
		return (struct gpu_verdict){ "light", "Lightly used" };

	if (is_hot(values))
		return (struct gpu_verdict){ "heat-limit",
					     "Held by its heat limit: better cooling would help" };
	if (values[GPU_SENSOR_POWER_THROTTLED] > 0 || power_percent(values) >= POWER_LIMIT_FROM)
		return (struct gpu_verdict){ "power-limit",
					     "Held by its power limit: more jobs at once would gain little" };
	if (!is_known)
		return (struct gpu_verdict){ "unknown", "Its driver does not say how busy it is" };
	if (busy < FULL_FROM)
		return (struct gpu_verdict){
			"starved",
			"Likely starved by the host: it waits for work; more jobs at once would help"
		};
	return judge_full(values);
}

struct gpu_sensors sensors_average(const struct gpu_sensors *readings, size_t count)
{
	struct gpu_sensors average = readings[count - 1];

	for (size_t sensor = 0; sensor < GPU_SENSOR_COUNT; sensor++) {
		__int128 sum = 0;
		int64_t known = 0;

		if (average.values[sensor] == GPU_SENSOR_UNKNOWN)
			continue;
		for (size_t i = 0; i < count; i++)
			if (readings[i].values[sensor] != GPU_SENSOR_UNKNOWN) {
				sum += readings[i].values[sensor];
				known++;
			}
		if (known > 0)
			average.values[sensor] = (int64_t)((sum + known / 2) / known);
	}
	return average;
}
