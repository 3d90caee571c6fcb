#include "service/usage/meter.h"

#include "service/usage/account.h"
#include "service/usage/pace.h"
#include "service/usage/recorder.h"

/* Lest a wrong counter make the sums overflow. */
#define LONGEST_BOOKING_NS (3600 * NS_PER_S)

struct meter {
	struct device *device;
	struct task task;
	struct timer timer;
	int64_t read_ns;
	struct pace pace;
	struct gpu_clients files;
	uint64_t nvml_cursor_us;
	struct sample_clock sample_clock;
	struct gpu_sensors sensors;
};

static void prepare(void *owner, void *shared)
{
	const struct meter *meter = owner;
	struct counters *counters = &((struct reading *)shared)->counters;
	const struct client *client;

	counters_begin(counters, &meter->device->gpu, meter->nvml_cursor_us);
	counters->wants_nvml_memory = true;
	LIST_FOREACH (client, &meter->device->manager->clients, link)
		if (use_includes(&client->use, &counters->gpu))
			counters_add(counters, &client->process);
}

static void run(void *shared)
{
	struct reading *reading = shared;
	const struct gpu *gpu = &reading->counters.gpu;
	const clock_t start = clock();

	counters_read(&reading->counters);
	gpu_sensors_read_load(gpu, &reading->sensors);
	reading->sleep_delay_ns = reading->counters.error == -EAGAIN ? 0 : gpu_sleep_delay_ns(gpu);
	reading->cost_ns = (clock() - start) * (NS_PER_S / CLOCKS_PER_SEC);
}

/* The time that NVML's percentages are means of. Its first answer reaches back to before our time. */
static int64_t sampled_ns(struct meter *meter, const struct counters *counters)
{
	const uint64_t advance_us =
		MIN(counters->nvml_cursor_us - meter->nvml_cursor_us, INT64_MAX / NS_PER_US);

	meter->nvml_cursor_us = counters->nvml_cursor_us;
	if (meter->sample_clock.newest_ns != 0)
		return throttle_time_of_samples(&meter->sample_clock, 100, (int64_t)advance_us * NS_PER_US,
						counters->read_ns);
	meter->sample_clock.newest_ns = counters->read_ns;
	return 0;
}

/* Returns whether the process still has any. */
static bool add_files(const struct meter *meter, struct gpu_clients *files, pid_t pid, int64_t elapsed_ns,
		      struct amount *amount)
{
	struct gpu_clients own = gpu_clients_of(files, pid);

	if (own.count == 0)
		return false;
	amount->busy_ns = gpu_clients_advance(&meter->files, &own, elapsed_ns);
	amount->peak_bytes = gpu_clients_memory_bytes(&own);
	/* amdgpu shows no counter until the first job. */
	if (meter->device->backend->accounting == GPU_COUNTS_QUEUED &&
	    own.items[0].info.client_id != FDINFO_UNKNOWN)
		amount->busy_ns = MAX(amount->busy_ns, 0);
	return true;
}

/* For work that the driver does not count. The layer's count is of the whole job, and is not to be trusted
 * far. */
static int64_t take_layer_time(struct job_gpu *job_gpu, int64_t elapsed_ns)
{
	const struct job *job = job_gpu->job;
	const int64_t before_ns = accounts_of(job_gpu)->layer_busy_ns;

	if (!job_has_layer(job) || !job_is_managed(job) || LIST_NEXT(LIST_FIRST(&job->gpus), link))
		return AMOUNT_UNKNOWN;

	const int64_t busy_ns = MIN(MAX(job_layer_busy_ns(job) - before_ns, 0), elapsed_ns);
	accounts_of(job_gpu)->layer_busy_ns += busy_ns;
	return busy_ns;
}

static struct interval read_sensors(struct meter *meter, struct gpu_sensors sensors, int64_t elapsed_ns)
{
	struct interval interval = { elapsed_ns, AMOUNT_UNKNOWN, AMOUNT_UNKNOWN,
				     meter->device->backend->accounting == GPU_COUNTS_QUEUED };

	gpu_sensors_derive(&meter->sensors, &sensors);
	meter->sensors = sensors;
	if (sensors.values[GPU_SENSOR_BUSY_PERCENT] >= 0)
		interval.busy_ns = elapsed_ns / 100 * sensors.values[GPU_SENSOR_BUSY_PERCENT];
	if (sensors.values[GPU_SENSOR_POWER_UW] >= 0)
		interval.energy_uj = (int64_t)((double)sensors.values[GPU_SENSOR_POWER_UW] *
					       (double)elapsed_ns / NS_PER_S);
	return interval;
}

/* The accounts of a reading, and their amounts side by side. */
struct sheet {
	size_t count;
	struct account *accounts[COUNTERS_MAX];
	struct amount amounts[COUNTERS_MAX];
};

/* A process's first reading holds its whole life, of which an earlier meter or service may have booked a
 * part. */
static int64_t start_of(const struct account *account, const struct meter *meter)
{
	const int64_t since_ns =
		MAX(recorder_of(meter->device->manager)->started_ns, device_usage(meter->device)->booked_ns);

	return account->read_ns ?: MAX(process_start_ns(&account->client->process), since_ns);
}

/* Then nothing tells how much of its first reading an earlier service has booked. */
static bool is_older_than_service(const struct client *client, const struct meter *meter)
{
	return process_start_ns(&client->process) < recorder_of(meter->device->manager)->started_ns;
}

static void fill_sheet(struct meter *meter, const struct counters *counters, struct sheet *sheet)
{
	const bool is_sampled = meter->device->backend->usage_from_nvml,
		   is_asleep = counters->error == -EAGAIN;
	const int64_t samples_ns = is_sampled && !counters->error ? sampled_ns(meter, counters) : 0;
	struct gpu_clients files = counters_copy_files(counters);

	sheet->count = 0;
	for (size_t i = 0; i < counters->process_count; i++) {
		const struct counted_process *counted = &counters->processes[i];
		const struct client *client = client_find(meter->device->manager, counted->process.pid);
		struct account *account = client ? account_get(client, meter->device) : NULL;
		struct amount amount = { AMOUNT_UNKNOWN, counted->nvml_bytes, AMOUNT_UNKNOWN };

		if (!account)
			continue;

		const int64_t elapsed_ns = counters->read_ns - start_of(account, meter);
		if (is_asleep || (is_sampled && !counters->error)) {
			amount.busy_ns = samples_ns / 100 * counted->nvml_percent;
		} else if (!is_sampled &&
			   !add_files(meter, &files, client->process.pid, elapsed_ns, &amount)) {
			account_book_rest(account);
			continue;
		} else if (!account->read_ns && is_older_than_service(client, meter)) {
			amount.busy_ns = MIN(amount.busy_ns, 0);
		}
		if (amount.busy_ns == AMOUNT_UNKNOWN || counted->hidden_work)
			amount.busy_ns = take_layer_time(account->job_gpu, elapsed_ns);
		amount.busy_ns = MIN(amount.busy_ns, LONGEST_BOOKING_NS);
		sheet->accounts[sheet->count] = account;
		sheet->amounts[sheet->count++] = amount;
	}
	/* A sleeping GPU shows no files, and their counters go on from where they were. */
	gpu_clients_clear(is_asleep ? &files : &meter->files);
	if (!is_asleep)
		meter->files = files;
}

void meter_take_reading(struct meter *meter, const struct reading *reading)
{
	AUTO_FREE struct sheet *sheet = malloc(sizeof(*sheet));

	if (!sheet)
		return;

	const int64_t now = reading->counters.read_ns;
	const struct interval interval = read_sensors(meter, reading->sensors, now - meter->read_ns);
	bool may_be_queues = false;

	fill_sheet(meter, &reading->counters, sheet);

	const int64_t rest_ns = amounts_divide(sheet->amounts, sheet->count, &interval);
	int64_t busy_ns = rest_ns;
	for (size_t i = 0; i < sheet->count; i++) {
		struct account *account = sheet->accounts[i];

		busy_ns += MAX(sheet->amounts[i].busy_ns, 0);
		may_be_queues |=
			sheet->amounts[i].busy_ns == AMOUNT_UNKNOWN && job_is_queued(account->job_gpu->job);
		account_book(account, &sheet->amounts[i], start_of(account, meter), now);
	}
	if (!may_be_queues)
		load_add(&device_usage(meter->device)->outside_queue, rest_ns, meter->read_ns, now);
	pace_note_reading(&meter->pace, busy_ns, interval.elapsed_ns, now);
	meter->pace.cost_ns = reading->cost_ns;
	meter->pace.sleep_delay_ns = reading->sleep_delay_ns;
	meter->read_ns = now;
}

static void finish(void *owner, const void *shared)
{
	struct meter *meter = owner;

	if (shared)
		meter_take_reading(meter, shared);
	timer_set(&meter->timer, now_ns() + pace_wait_ns(&meter->pace, now_ns()));
}

static void on_timer(void *owner)
{
	task_submit(&((struct meter *)owner)->task);
}

static struct meter *meter_new(struct device *device)
{
	static const struct task_type type = { prepare, run, finish };
	struct meter *meter = malloc(sizeof(*meter));

	if (!meter)
		return NULL;
	*meter = (struct meter){ .device = device,
				 .task = { .type = &type, .owner = meter, .helper = &device->helper },
				 .timer = timer_make(device->manager->event, on_timer, meter),
				 .read_ns = now_ns() };
	gpu_sensors_clear(&meter->sensors);
	return meter;
}

void meter_add_job(struct job_gpu *job_gpu)
{
	struct device_usage *usage = device_usage(job_gpu->device);
	struct meter *meter = usage->meter = usage->meter ?: meter_new(job_gpu->device);

	usage->job_count++;
	/* What the layer counted before belongs to an earlier service, or to another GPU. */
	accounts_of(job_gpu)->layer_busy_ns = job_layer_busy_ns(job_gpu->job);
	if (!meter)
		return;
	meter->pace.joined_ns = now_ns();
	if (!task_is_pending(&meter->task))
		timer_set_by(&meter->timer, meter->read_ns + pace_wait_ns(&meter->pace, now_ns()));
}

void meter_remove_job(struct job_gpu *job_gpu)
{
	struct device_usage *usage = device_usage(job_gpu->device);
	struct meter *meter = usage->meter;

	for (struct account *account = LIST_FIRST(&accounts_of(job_gpu)->list), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		account_close(account);
	}
	if (--usage->job_count > 0 || !meter)
		return;
	task_cancel(&meter->task);
	timer_stop(&meter->timer);
	gpu_clients_clear(&meter->files);
	free(meter);
	usage->meter = NULL;
	usage->booked_ns = now_ns();
	recorder_write_soon(recorder_of(job_gpu->job->manager));
}
