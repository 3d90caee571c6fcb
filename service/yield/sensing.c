#include "service/yield/sensing.h"

#include "service/yield/yielding.h"

/* Longer than any freeze. After it the readings stop, since they would keep the GPU from sleeping. */
#define REST_NS (2 * THROTTLE_LONGEST_FREEZE_NS)
/* Of the job's highest recent use, for each reading of it. */
#define USE_DECAY 0.7

struct sensing_data {
	struct gpu gpu;
	int error;
	struct gpu_sensors sensors;
};

const enum setting limit_of_quantity[] = {
	[QUANTITY_TEMPERATURE] = SETTING_TEMPERATURE_MAX,
	[QUANTITY_POWER] = SETTING_POWER_MAX,
};

static void prepare(void *owner, void *shared)
{
	((struct sensing_data *)shared)->gpu = ((const struct job_gpu *)owner)->device->gpu;
}

static void run(void *shared)
{
	struct sensing_data *data = shared;

	data->error = gpu_sensors_read(&data->gpu, &data->sensors);
}

static int pick(const struct gpu_sensors *sensors, enum quantity quantity, int64_t *ret)
{
	const int64_t *values = sensors->values;

	*ret = values[quantity == QUANTITY_POWER ? GPU_SENSOR_POWER_UW : GPU_SENSOR_TEMPERATURE_MC];
	if (*ret != GPU_SENSOR_UNKNOWN)
		return 0;
	/* A counter takes two readings. */
	return quantity == QUANTITY_POWER && values[GPU_SENSOR_ENERGY_UJ] != GPU_SENSOR_UNKNOWN ? -EINPROGRESS
												: -EOPNOTSUPP;
}

static void finish(void *owner, const void *shared)
{
	struct job_gpu *job_gpu = owner;
	struct sensing *sensing = sensing_of(job_gpu);
	const struct sensing_data *data = shared;
	const int error = data ? data->error : -ETIMEDOUT;

	if (data && !error) {
		const struct gpu_sensors before = sensing->last;

		sensing->last = data->sensors;
		gpu_sensors_derive(&before, &sensing->last);
	}
	/* A sensor that fails leaves the cap where it is. */
	for (enum quantity i = 0; i < QUANTITY_COUNT; i++) {
		struct gauge *gauge = &sensing->gauges[i];

		gauge->error = error ?: pick(&sensing->last, i, &gauge->value);
		if (gauge->is_wanted && !gauge->error)
			governor_step(&gauge->governor, i,
				      &(struct governor_reading){
					      sensing->last.time_ns, gauge->value,
					      job_gpu->job->settings.values[limit_of_quantity[i]],
					      sensing->used });
	}
	if (now_ns() - sensing->worked_ns < REST_NS)
		timer_set(&sensing->timer, now_ns() + GOVERNOR_INTERVAL_NS);
	yielding_request_review(job_gpu->job->manager);
}

static void on_timer(void *owner)
{
	task_submit(&sensing_of(owner)->task);
}

bool sensing_is_wanted(const struct job_gpu *job_gpu)
{
	return sensing_of(job_gpu)->gauges[QUANTITY_TEMPERATURE].is_wanted ||
	       sensing_of(job_gpu)->gauges[QUANTITY_POWER].is_wanted;
}

static void note_work(struct sensing *sensing)
{
	sensing->worked_ns = now_ns();
	if (sensing->timer.due_ns == 0 && !task_is_pending(&sensing->task))
		task_submit(&sensing->task);
}

void sensing_take_usage(struct job_gpu *job_gpu, const struct throttle_reading *reading)
{
	struct sensing *sensing = sensing_of(job_gpu);
	const int64_t used_ns = MAX(reading->used_ns, reading->layer_used_ns);
	const int share = job_gpu->job->yield.share;

	if (!sensing_is_wanted(job_gpu) || (used_ns <= 0 && reading->layer_running_ns <= 0))
		return;
	/* After a rest, or a trickle, nothing is known of what it will take. */
	if (sensing->timer.due_ns == 0 ? !task_is_pending(&sensing->task) : share > 2 * sensing->share)
		sensing->used = 1;
	else if (reading->elapsed_ns > 0)
		sensing->used =
			MAX(USE_DECAY * sensing->used, MIN((double)used_ns / (double)reading->elapsed_ns, 1));
	sensing->share = share;
	note_work(sensing);
}

void sensing_update(struct job_gpu *job_gpu)
{
	struct sensing *sensing = sensing_of(job_gpu);

	for (enum quantity i = 0; i < QUANTITY_COUNT; i++) {
		const bool is_wanted = job_gpu->job->settings.values[limit_of_quantity[i]] != 0;

		if (is_wanted == sensing->gauges[i].is_wanted)
			continue;
		sensing->gauges[i] = (struct gauge){ .is_wanted = is_wanted, .error = -EINPROGRESS };
		if (is_wanted)
			note_work(sensing);
	}
	if (!sensing_is_wanted(job_gpu))
		sensing_close(job_gpu);
}

void sensing_init(struct job_gpu *job_gpu)
{
	static const struct task_type type = { prepare, run, finish };

	*sensing_of(job_gpu) = (struct sensing){
		.task = { .type = &type, .owner = job_gpu, .helper = &job_gpu->device->helper },
		.timer = timer_make(job_gpu->job->manager->event, on_timer, job_gpu),
		.used = 1,
	};
	gpu_sensors_clear(&sensing_of(job_gpu)->last);
}

void sensing_close(struct job_gpu *job_gpu)
{
	task_cancel(&sensing_of(job_gpu)->task);
	timer_stop(&sensing_of(job_gpu)->timer);
}
