/* What the kernel's lines do to a GPU's health in the service. */
#include "service/watchdog/watch.h"
#include "tests/unit/unit.h"

#include <sys/sysmacros.h>

#define XID(bus, text) "NVRM: Xid (PCI:0000:" bus ":00): " text
#define ACTION(from, to) XID("01", "154, GPU recovery action changed from " from " to " to)
#define RESET_REQUIRED                                                                                       \
	"NVRM: nvCheckOkFailedNoLog: Check failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)"

static struct manager manager;
static struct watchdog watchdog;

static int set_up(void **state)
{
	struct policy_error error;

	(void)state;
	watchdog = (struct watchdog){ 0 };
	manager = (struct manager){ .parts[FEATURE_WATCHDOG] = &watchdog };
	return sd_event_new(&manager.event) < 0 || policy_load_file("/dev/null", &manager.policy, &error) < 0;
}

static int tear_down(void **state)
{
	(void)state;
	for (struct watch *watch; (watch = LIST_FIRST(&watchdog.watches));) {
		LIST_REMOVE(watch, link);
		timer_stop(&watch->timer);
		free(watch);
	}
	policy_free(manager.policy);
	sd_event_unref(manager.event);
	return 0;
}

static struct watch *add_gpu(const char *name)
{
	struct watch *watch = watch_get(&manager, name);

	watch->record.is_present = true;
	strcpy(watch->record.gpu.driver, "nvidia"); /* NOLINT(*.strcpy) */
	return watch;
}

static enum health health_after(struct watch *watch, const char *line)
{
	struct gpu_event event;

	if (gpu_log_parse(line, &event))
		watch_take_event(watch, &event, now_ns());
	return watch->record.recovery.health;
}

TEST(xid_154_gives_a_gpu_up_and_brings_it_back)
{
	struct watch *gpu = add_gpu("0000:01:00.0");

	assert_int_equal(health_after(gpu, ACTION("0x0 (None)", "0x5 (Recover IMEX Domain)")), HEALTH_OK);
	assert_int_equal(health_after(gpu, ACTION("0x0 (None)", "0x1 (GPU Reset Required)")), HEALTH_DEAD);
	assert_int_equal(health_after(gpu, ACTION("0x1 (GPU Reset Required)", "0x0 (None)")), HEALTH_OK);
}

TEST(a_death_that_names_no_gpu_counts_only_against_the_only_one)
{
	struct watch *first = add_gpu("0000:01:00.0");

	assert_int_equal(health_after(first, RESET_REQUIRED), HEALTH_DEAD);

	struct watch *second = add_gpu("0000:02:00.0");
	health_after(second, XID("02", "31, pid=70, name=job, Ch 1"));
	assert_int_equal(health_after(second, RESET_REQUIRED), HEALTH_OK);
	assert_int_equal(second->record.lost_work.whole_ns, 0);
	assert_int_equal(watch_get(&manager, "")->record.incident.kind, INCIDENT_LOST);
}

#define HANG "amdgpu 0000:03:00.0: amdgpu: ring gfx timeout, signaled seq=1, emitted seq=2"
#define RESET "amdgpu 0000:03:00.0: amdgpu: GPU reset begin!"
#define SUCCESS "amdgpu 0000:03:00.0: amdgpu: GPU reset(1) succeeded!"

/* The times are from a moment well in the past. */
static void hear(struct watch *watch, const char *line, int64_t written_ms, int64_t read_ms)
{
	static int64_t start_ns;
	struct gpu_event event;

	start_ns = start_ns ?: MAX(now_ns() - 10 * NS_PER_S, 1);
	assert_true(gpu_log_parse(line, &event));
	event.delay_ns = (read_ms - written_ms) * NS_PER_MS;
	watch_take_event(watch, &event, start_ns + read_ms * NS_PER_MS);
}

TEST(a_uevent_that_overtakes_the_log_makes_no_second_reset)
{
	struct watch *gpu = add_gpu("0000:03:00.0");

	hear(gpu, HANG, 0, 0);
	watch_take_uevent(gpu,
			  &(struct gpu_uevent){ .event.type = GPU_EVENT_RECOVERED, .counts_as_reset = true });
	hear(gpu, RESET, 900, 2000);
	hear(gpu, SUCCESS, 1000, 2000);
	assert_int_equal(gpu->record.incident.resets, 1);
	assert_int_equal(gpu->record.incident.outcome, OUTCOME_RECOVERED);

	hear(gpu, RESET, 3000, 3000);
	assert_int_equal(gpu->record.incident.resets, 2);
}

TEST(resets_are_told_apart_by_when_the_kernel_wrote_of_them)
{
	struct watch *gpu = add_gpu("0000:03:00.0");

	/* Two rings time out together, and journald pauses between their lines. */
	hear(gpu, HANG, 0, 0);
	hear(gpu, HANG, 1, 2000);
	assert_int_equal(gpu->record.incident.resets, 1);

	/* It then reads two further hangs at once. */
	hear(gpu, HANG, 3000, 6000);
	hear(gpu, HANG, 5000, 6000);
	assert_int_equal(gpu->record.incident.resets, 3);
}

/* A program of that user, which had the node open and ended so long after the first line. */
static void depart(struct watch *watch, uid_t uid, pid_t pid, unsigned minor, int64_t after_s)
{
	struct watchdog *own = watchdog_of(watch->manager);

	own->departures[own->departure_count++] = (struct departure){
		{ { .pid = pid }, { .descriptors = 1, .node_count = 1, .nodes = { makedev(226, minor) } } },
		uid,
		watch->record.incident.first_ns + after_s * NS_PER_S,
	};
}

TEST(a_reset_catches_the_named_program_and_a_whole_one_its_neighbours)
{
	struct watch *gpu = add_gpu("0000:03:00.0");

	gpu->record.gpu.render_minor = 128;
	hear(gpu, HANG, 0, 0);
	hear(gpu, "amdgpu 0000:03:00.0: amdgpu:  Process job pid 5000001 thread job pid 5000001", 0, 0);
	depart(gpu, 1001, 5000002, 128, 1);
	depart(gpu, 1000, 5000001, 128, -5);
	depart(gpu, 1002, 5000003, 129, 1);
	depart(gpu, 1003, 5000004, 128, -5);
	depart(gpu, 1004, 5000001, 128, -60);
	users_find(gpu);
	assert_string_equal(gpu->record.incident.owners, "1000:5000001");

	hear(gpu, RESET, 1, 1);
	users_find(gpu);
	assert_string_equal(gpu->record.incident.owners, "1000:5000001 1001:5000002");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(xid_154_gives_a_gpu_up_and_brings_it_back, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_death_that_names_no_gpu_counts_only_against_the_only_one,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_uevent_that_overtakes_the_log_makes_no_second_reset, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(resets_are_told_apart_by_when_the_kernel_wrote_of_them,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			a_reset_catches_the_named_program_and_a_whole_one_its_neighbours, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
