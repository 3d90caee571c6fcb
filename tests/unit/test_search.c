/* The search for the best job count, against a model of jobs that take turns on a CPU and on one GPU. */
#include "lib/tune/search.h"
#include "tests/unit/unit.h"

#define TICK_MS 10
#define TICKS_PER_STEP (SEARCH_STEP_NS / NS_PER_MS / TICK_MS)
#define ITEMS_PER_MS 1000
#define LIMIT 12
#define SEEDS 8

struct load {
	double gpu_ms, cpu_ms; /* of one cycle, alone; each varies by a fifth either way */
	double switch_loss;    /* what each further job on the GPU costs */
	double warm_up_ms;
	unsigned cycles; /* after which a job ends and another starts; 0: never */
	unsigned noise;	 /* the GPU's speed varies from second to second by this many percent either way */
	bool unlike;	 /* the jobs' work-items differ in cost */
};

struct model {
	struct load load;
	uint64_t seed, jobs_started;
	int64_t ticks;
	double speed, gpu_ms_done;
	size_t job_count;
	struct search_job jobs[LIMIT];
	struct progress {
		double cpu_ms, gpu_ms;
		unsigned cycles;
	} left[LIMIT];
};

static double vary(struct model *model, double value, unsigned percent)
{
	return value * (1 + percent * ((double)random_below(&model->seed, 2001) - 1000) / 100000);
}

static void start_job(struct model *model, size_t index)
{
	model->jobs[index] = (struct search_job){ .id = ++model->jobs_started };
	model->left[index] = (struct progress){ vary(model, model->load.warm_up_ms, 20), model->load.gpu_ms,
						(unsigned)vary(model, model->load.cycles, 50) };
}

static void advance_job(struct model *model, size_t index, double gpu_ms)
{
	struct progress *left = &model->left[index];

	if (left->cpu_ms > 0) {
		left->cpu_ms -= TICK_MS;
	} else if (!model->jobs[index].held) {
		left->gpu_ms -= gpu_ms;
		model->gpu_ms_done += gpu_ms;
		model->jobs[index].work +=
			(uint64_t)(gpu_ms * ITEMS_PER_MS) * (model->load.unlike ? index + 1 : 1);
	}
	if (left->gpu_ms > 0)
		return;
	left->cpu_ms += vary(model, model->load.cpu_ms, 20);
	left->gpu_ms += vary(model, model->load.gpu_ms, 20);
	if (model->load.cycles > 0 && --left->cycles == 0)
		start_job(model, index);
}

static int64_t run_step(struct model *model)
{
	for (int tick = 0; tick < TICKS_PER_STEP; tick++) {
		unsigned on_gpu = 0;

		if (model->ticks++ % (1000 / TICK_MS) == 0)
			model->speed = vary(model, 1, model->load.noise);
		for (size_t i = 0; i < model->job_count; i++)
			on_gpu += model->left[i].cpu_ms <= 0 && !model->jobs[i].held;
		on_gpu = MAX(on_gpu, 1);
		for (size_t i = 0; i < model->job_count; i++)
			advance_job(model, i,
				    TICK_MS * model->speed * (1 - model->load.switch_loss * (on_gpu - 1)) /
					    on_gpu);
	}
	return model->ticks * TICK_MS * NS_PER_MS;
}

static struct model model_of(struct load load, size_t job_count, uint64_t seed)
{
	struct model model = { .load = load, .seed = hash_bytes(HASH_START, &seed, sizeof(seed)) };

	while (model.job_count < job_count)
		start_job(&model, model.job_count++);
	return model;
}

static double fixed_rate(struct load load, unsigned count)
{
	struct model model = model_of(load, count, 0);

	while (run_step(&model) < 30 * NS_PER_S) {
	}
	model.gpu_ms_done = 0;
	while (run_step(&model) < 630 * NS_PER_S) {
	}
	return model.gpu_ms_done / 600;
}

/* As gpunice tune does, it holds jobs in turn. */
static void hold_in_turn(struct model *model, const struct search *search)
{
	for (size_t i = 0; i < model->job_count; i++)
		model->jobs[i].held = search_holds(search, i, model->job_count);
}

/* As a queue does, it starts jobs when they are wanted, and holds the youngest. */
static void start_as_wanted(struct model *model, const struct search *search)
{
	while (model->job_count < search->wanted)
		start_job(model, model->job_count++);
	for (size_t i = 0; i < model->job_count; i++)
		model->jobs[i].held = i >= search->wanted;
}

static struct search run_search(struct model *model, void (*arrange)(struct model *, const struct search *))
{
	struct search search;
	int64_t now;

	search_init(&search, model->job_count ?: LIMIT, SEARCH_WINDOW_NS);
	do {
		assert_in_range(search.wanted, 1, LIMIT);
		arrange(model, &search);
		now = run_step(model);
		assert_true(now < 3600 * NS_PER_S);
	} while (search_step(&search, model->jobs, model->job_count, now) == SEARCH_GOING);
	return search;
}

static void assert_near_best(struct load load)
{
	double rates[LIMIT + 1], best = 0;

	for (unsigned count = 1; count <= LIMIT; count++) {
		rates[count] = fixed_rate(load, count);
		best = MAX(best, rates[count]);
	}
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		const bool tuning = seed % 2 || load.unlike;
		struct model model = model_of(load, tuning ? LIMIT : 0, seed);
		const struct search search = run_search(&model, tuning ? hold_in_turn : start_as_wanted);

		assert_int_equal(search.state, SEARCH_FOUND);
		assert_in_range(rates[search.wanted] / best * 1000, 950, 1000);
	}
}

static const struct load compute_bound = { .gpu_ms = 200, .switch_loss = 0.03 };
static const struct load half_idle = { .gpu_ms = 100, .cpu_ms = 100, .switch_loss = 0.03 };
static const struct load mostly_idle = { .gpu_ms = 40, .cpu_ms = 200, .switch_loss = 0.03 };

static void assert_each_near_best(struct load troubles)
{
	const struct load loads[] = { compute_bound, half_idle, mostly_idle };

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		troubles.gpu_ms = loads[i].gpu_ms;
		troubles.cpu_ms = loads[i].cpu_ms;
		troubles.switch_loss = loads[i].switch_loss;
		assert_near_best(troubles);
	}
}

TEST(it_ends_within_five_percent_of_the_best_fixed_count)
{
	assert_each_near_best((struct load){ 0 });
}

TEST(noise_does_not_mislead_it)
{
	assert_each_near_best((struct load){ .noise = 15 });
}

TEST(it_waits_for_jobs_that_are_slow_to_start)
{
	assert_each_near_best((struct load){ .warm_up_ms = 20000 });
}

TEST(jobs_may_end_and_start_while_it_measures)
{
	assert_each_near_best((struct load){ .warm_up_ms = 3000, .cycles = 500 });
}

TEST(the_start_of_short_jobs_is_part_of_their_load)
{
	assert_near_best(
		(struct load){ .gpu_ms = 200, .switch_loss = 0.03, .warm_up_ms = 1000, .cycles = 5 });
}

TEST(jobs_whose_work_items_differ_get_equal_turns)
{
	assert_each_near_best((struct load){ .unlike = true });
}

TEST(cycles_may_be_nearly_as_long_as_a_window)
{
	assert_near_best((struct load){ .gpu_ms = 1500, .cpu_ms = 1500, .switch_loss = 0.03 });
}

TEST(a_tie_goes_to_the_smaller_count)
{
	struct model model = model_of((struct load){ .gpu_ms = 200, .switch_loss = -0.005 }, 4, 1);
	const struct search search = run_search(&model, hold_in_turn);

	assert_true(search_rate(&search, 3) > search_rate(&search, 1));
	assert_int_equal(search.wanted, 1);
	assert_in_range(search_rate(&search, 1), 999 * ITEMS_PER_MS, 1001 * ITEMS_PER_MS);
	assert_true(search_rate(&search, 4) < 0);
}

TEST(counts_that_would_cost_frames_are_not_even_tried)
{
	for (unsigned limit = 1; limit <= 2; limit++) {
		struct model model = model_of(mostly_idle, 6, 1), unlimited = model;

		for (size_t i = 0; i < model.job_count; i++)
			model.jobs[i].task_limit = limit;
		const struct search search = run_search(&model, hold_in_turn);
		assert_int_equal(search.wanted, limit);
		assert_int_equal(search.task_limit, limit);
		assert_true(search_rate(&search, limit + 1) < 0);
		assert_true(run_search(&unlimited, hold_in_turn).wanted > limit);
	}
}

TEST(jobs_that_count_no_work_end_it)
{
	struct model model = model_of((struct load){ .gpu_ms = 1, .warm_up_ms = 1e9 }, 3, 1);
	const struct search search = run_search(&model, hold_in_turn);

	assert_int_equal(search.state, SEARCH_NO_WORK);
	assert_int_equal(search.wanted, 1);
	assert_int_equal(search_best(&search), 0);
}

TEST(it_waits_for_the_wanted_count_until_the_limit_is_lowered)
{
	struct model model = model_of(mostly_idle, 2, 1);
	struct search search;

	search_init(&search, 100, SEARCH_WINDOW_NS);
	for (int64_t now = 0; search.state == SEARCH_GOING;) {
		hold_in_turn(&model, &search);
		now = run_step(&model);
		search_step(&search, model.jobs, model.job_count, now);
		if (now == 300 * NS_PER_S) {
			assert_int_equal(search.wanted, 3);
			assert_true(search_rate(&search, 3) < 0);
			search_lower_limit(&search, 2);
		}
		assert_true(now < 900 * NS_PER_S);
	}
	assert_int_equal(search.wanted, 2);
}

TEST(an_interruption_or_a_counter_that_falls_is_not_measured)
{
	struct search_job job = { .id = 1 };
	struct search search;
	int64_t now = 0;

	search_init(&search, 1, SEARCH_WINDOW_NS);
	for (unsigned step = 1; search.state == SEARCH_GOING; step++) {
		now += SEARCH_STEP_NS;
		job.work = step % 15 == 0 ? 1 : job.work + 100;
		if (step % 20 == 0) {
			search_interrupt(&search);
			now += NS_PER_S;
		}
		search_step(&search, &job, 1, now);
		assert_true(step < 1000);
	}
	assert_int_equal(search_rate(&search, 1), 100 * NS_PER_S / SEARCH_STEP_NS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_ends_within_five_percent_of_the_best_fixed_count),
		cmocka_unit_test(noise_does_not_mislead_it),
		cmocka_unit_test(it_waits_for_jobs_that_are_slow_to_start),
		cmocka_unit_test(jobs_may_end_and_start_while_it_measures),
		cmocka_unit_test(the_start_of_short_jobs_is_part_of_their_load),
		cmocka_unit_test(jobs_whose_work_items_differ_get_equal_turns),
		cmocka_unit_test(cycles_may_be_nearly_as_long_as_a_window),
		cmocka_unit_test(a_tie_goes_to_the_smaller_count),
		cmocka_unit_test(counts_that_would_cost_frames_are_not_even_tried),
		cmocka_unit_test(jobs_that_count_no_work_end_it),
		cmocka_unit_test(it_waits_for_the_wanted_count_until_the_limit_is_lowered),
		cmocka_unit_test(an_interruption_or_a_counter_that_falls_is_not_measured),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
