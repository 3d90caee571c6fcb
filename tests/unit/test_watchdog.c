/* What the watchdog decides: whose work is lost, the next step, rate limits, uevents and taming rules. */
#include "drm/uevent.h"
#include "lib/incident/lost_work.h"
#include "service/watchdog/recovery.h"
#include "service/watchdog/unmanaged.h"
#include "tests/unit/unit.h"

#define S NS_PER_S
#define NEWS(...) (&(struct gpu_event){ __VA_ARGS__ })

static enum loss loss(const struct lost_work *lost, enum place place, pid_t pid, int64_t since_ns)
{
	return lost_work_judge(lost, place, lost_work_named_ns(lost, pid), since_ns);
}

TEST(a_reset_of_one_context_hits_only_the_named_process)
{
	struct lost_work lost = { 0 };

	lost_work_note(&lost, NEWS(.type = GPU_EVENT_HANG), 10 * S);
	lost_work_note(&lost, NEWS(.type = GPU_EVENT_CULPRIT, .pid = gettid()), 10 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_CERTAIN);
	assert_int_equal(loss(&lost, PLACE_MAYBE_HERE, getpid(), 9 * S), LOSS_CERTAIN);
	assert_int_equal(loss(&lost, PLACE_ELSEWHERE, getpid(), 9 * S), LOSS_NONE);
	assert_int_equal(loss(&lost, PLACE_HERE, getppid(), 9 * S), LOSS_NONE);
	/* Work that began later, as all of a new process with that pid does; and no work at all. */
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 11 * S), LOSS_NONE);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 0), LOSS_NONE);
}

TEST(work_that_a_whole_reset_interrupted_may_have_been_sent_again)
{
	struct lost_work lost = { 0 };

	lost_work_note(&lost, NEWS(.type = GPU_EVENT_RESET_BEGUN, .reach = GPU_RESET_WHOLE), 10 * S);
	lost_work_note(&lost, NEWS(.type = GPU_EVENT_RECOVERED, .reach = GPU_RESET_WHOLE), 13 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_POSSIBLE);
	assert_int_equal(loss(&lost, PLACE_MAYBE_HERE, getpid(), 9 * S), LOSS_NONE);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 11 * S), LOSS_NONE);
}

TEST(work_on_a_dead_gpu_is_lost_unless_a_later_reset_works)
{
	struct lost_work lost = { 0 };

	lost_work_note(&lost, NEWS(.type = GPU_EVENT_FAILED, .reach = GPU_RESET_WHOLE), 10 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_CERTAIN);
	assert_int_equal(loss(&lost, PLACE_MAYBE_HERE, getpid(), 9 * S), LOSS_NONE);
	lost_work_note(&lost, NEWS(.type = GPU_EVENT_RECOVERED, .reach = GPU_RESET_WHOLE), 11 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_POSSIBLE);
}

TEST(a_fault_with_no_reset_hits_nothing)
{
	struct lost_work lost = { 0 };

	lost_work_note(&lost, NEWS(.type = GPU_EVENT_FAULT, .pid = getpid()), 10 * S);
	lost_work_note(&lost, NEWS(.type = GPU_EVENT_CULPRIT, .pid = getpid()), 10 * S);
	lost_work_note(&lost, NEWS(.type = GPU_EVENT_HANG, .pid = INT32_MAX), 11 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_NONE);
}

TEST(a_symptom_hits_nothing_and_a_sequel_nothing_by_itself)
{
	const struct gpu_event *sequel = NEWS(.type = GPU_EVENT_FAILED, .is_follow_up = true);
	struct lost_work lost = { 0 };

	lost_work_note(&lost, sequel, 10 * S);
	lost_work_note(&lost, NEWS(.type = GPU_EVENT_HANG, .is_symptom = true, .pid = getpid()), 11 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_NONE);
	lost_work_note(&lost, sequel, 12 * S);
	assert_int_equal(loss(&lost, PLACE_HERE, getpid(), 9 * S), LOSS_CERTAIN);
}

TEST(the_runtime_knows_better_than_the_open_files_where_work_is)
{
	const struct gpu gpu = { .name = "0000:03:00.0" };
	const struct page_process here = { .running_device = "0000:03:00.0" },
				  cpu = { .running_device = "cpu" };
	const struct page_process unknown = { 0 };

	assert_int_equal(place_of_work(&here, &gpu, true, true), PLACE_HERE);
	assert_int_equal(place_of_work(&cpu, &gpu, true, false), PLACE_ELSEWHERE);
	assert_int_equal(place_of_work(&unknown, &gpu, true, false), PLACE_HERE);
	assert_int_equal(place_of_work(&unknown, &gpu, true, true), PLACE_MAYBE_HERE);
	assert_int_equal(place_of_work(NULL, &gpu, false, true), PLACE_ELSEWHERE);
}

static const struct recovery_facts usual = {
	.stall_timeout_ns = 2 * S, .reset_window_ns = 60 * S, .reset_limit = 5, .resets = 1
};
static const struct recovery_state held = {
	.health = HEALTH_HELD,
	.is_open = true,
	.is_announced = true,
	.concerns_gpu = true,
	.opened_ns = S,
	.heard_ns = S,
};

TEST(a_driver_that_announces_no_success_is_checked_by_the_canary)
{
	struct recovery_facts facts = usual;

	assert_int_equal(recovery_next(&held, &facts, S + LULL_NS / 2), STEP_WAIT);
	assert_int_equal(recovery_next(&held, &facts, S + LULL_NS), STEP_ASK_CANARY);
	facts.canary = CANARY_STARVED;
	assert_int_equal(recovery_next(&held, &facts, 20 * S), STEP_WAIT);
	facts.canary = CANARY_ANSWERED;
	assert_int_equal(recovery_next(&held, &facts, 2 * S), STEP_RELEASE);
	facts.canary = CANARY_UNAVAILABLE;
	assert_int_equal(recovery_next(&held, &facts, 2 * S), STEP_WAIT);
	assert_int_equal(recovery_next(&held, &facts, S + VERDICT_PATIENCE_NS), STEP_RELEASE);
}

TEST(an_incident_is_reported_in_time_though_the_hold_goes_on)
{
	struct recovery_facts facts = usual;
	struct recovery_state gpu = held;

	facts.canary = CANARY_STARVED;
	assert_int_equal(recovery_next(&gpu, &facts, S + LONGEST_INCIDENT_NS), STEP_CLOSE);
	gpu.is_open = false;
	assert_int_equal(recovery_next(&gpu, &facts, 100 * S), STEP_WAIT);
	facts.canary = CANARY_ANSWERED;
	assert_int_equal(recovery_next(&gpu, &facts, 100 * S), STEP_RELEASE);
}

TEST(only_enough_resets_within_the_window_give_a_gpu_up)
{
	struct recovery_facts facts = usual;
	struct recovery_state gpu = held;

	for (int i = 1; i <= 1000; i++) {
		recovery_count_reset(&gpu, i * (16 * S));
		assert_int_equal(recovery_next(&gpu, &facts, S), STEP_WAIT);
	}
	recovery_count_reset(&gpu, 16001 * S);
	assert_int_equal(recovery_next(&gpu, &facts, S), STEP_GIVE_UP);
	facts.resets = 0; /* a fault, days later */
	assert_int_equal(recovery_next(&gpu, &facts, S), STEP_WAIT);
	facts.is_log_only = true;
	assert_int_equal(recovery_next(&gpu, &facts, S), STEP_RELEASE);
}

TEST(a_rebind_waits_for_leave_for_the_dump_and_for_the_last_client)
{
	struct recovery_facts facts = usual;
	struct recovery_state gpu = held;

	gpu.health = HEALTH_DEAD;
	gpu.dump = gpu.rebind = REPAIR_DUE;
	facts.outcome = OUTCOME_FAILED;
	facts.may_rebind = true;
	assert_int_equal(recovery_next(&gpu, &facts, S), STEP_SAVE_DUMP);
	gpu.dump = REPAIR_RUNNING;
	assert_int_equal(recovery_next(&gpu, &facts, 100 * S), STEP_WAIT);
	gpu.dump = REPAIR_NONE;
	assert_int_equal(recovery_next(&gpu, &facts, S), STEP_REBIND);
	assert_int_equal(recovery_next(&gpu, &facts, S + LONGEST_INCIDENT_NS), STEP_CLOSE);
	facts.is_in_use = true;
	assert_int_equal(recovery_next(&gpu, &facts, 5 * S), STEP_WAIT);
	assert_int_equal(recovery_next(&gpu, &facts, S + VERDICT_PATIENCE_NS), STEP_CLOSE);
	facts.is_in_use = facts.may_rebind = false;
	assert_int_equal(recovery_next(&gpu, &facts, 5 * S), STEP_WAIT);
	facts.has_had_uevent = true;
	assert_int_equal(recovery_next(&gpu, &facts, 5 * S), STEP_CLOSE);
}

TEST(a_storm_is_counted_past_its_first_incidents)
{
	struct rate_limit limit = { 0 };
	unsigned admitted = 0;

	for (int i = 0; i < 100; i++)
		admitted += rate_limit_admits(&limit, i * S);
	assert_int_equal(admitted, RATE_BURST);
	assert_int_equal(limit.missed, 100 - RATE_BURST);
	assert_true(rate_limit_admits(&limit, RATE_WINDOW_NS));
}

static bool parse(const char *wedged, const char *reset, const char *error, struct gpu_uevent *ret)
{
	return gpu_uevent_parse(&(struct gpu_uevent_properties){ wedged, reset, error, "42", "job" }, ret);
}

TEST(uevents_tell_of_resets_and_of_what_would_mend_a_gpu)
{
	struct gpu_uevent signal;

	assert_true(parse("none", "", "", &signal));
	assert_true(signal.event.type == GPU_EVENT_RECOVERED && signal.event.pid == 42 && !signal.may_rebind);
	assert_true(parse("rebind,bus-reset", "", "", &signal));
	assert_true(signal.event.type == GPU_EVENT_FAILED && signal.may_rebind && signal.may_reset_bus);
	assert_true(parse("vendor-specific,rebinding", "", "", &signal));
	assert_true(signal.event.type == GPU_EVENT_FAILED && !signal.may_rebind && !signal.may_reset_bus);
	assert_true(parse("", "1", "", &signal));
	assert_true(signal.event.type == GPU_EVENT_RESET_BEGUN && signal.counts_as_reset);
	assert_true(parse("", "", "0", &signal));
	assert_true(signal.event.type == GPU_EVENT_RECOVERED && !signal.counts_as_reset);
	assert_false(parse("", "", "1", &signal));
	assert_false(parse("", "", "", &signal));
}

static bool rule_slows(const char *rule, const char *executable, const char *command_line)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_error error;
	struct policy_match match;

	if (policy_load_file(scratch_file("rule.conf", rule), &policy, &error) < 0)
		fail_msg("%s: %s", rule, error.text);
	return policy_match(policy,
			    &(struct process_facts){ .executable = executable, .command_line = command_line },
			    &match) &&
	       match.settings.values[SETTING_PRIORITY] == PRIORITY_LOW;
}

TEST(the_rule_for_an_unmanaged_program_matches_it_and_no_other)
{
	static const char *const cases[][2] = {
		{ "/opt/bin/crunch", "crunch --all" },
		{ "/opt/My App/big job; #1 \"x\"", "job" },
		{ "/tmp/a\nPriority=high\n[Rule b]", "a" },
		{ "/usr/bin/python3.11", "python3 -u /home/a/train.py --fast" },
		{ "/opt/r\xc3\xa9\xff", "r" },
	};
	char rule[UNMANAGED_RULE_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		unmanaged_write_rule(cases[i][0], cases[i][1], rule);
		assert_true(rule_slows(rule, cases[i][0], cases[i][1]));
		assert_false(rule_slows(rule, "/usr/bin/python3.11", "python3 other.py"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_reset_of_one_context_hits_only_the_named_process),
		cmocka_unit_test(work_that_a_whole_reset_interrupted_may_have_been_sent_again),
		cmocka_unit_test(work_on_a_dead_gpu_is_lost_unless_a_later_reset_works),
		cmocka_unit_test(a_fault_with_no_reset_hits_nothing),
		cmocka_unit_test(a_symptom_hits_nothing_and_a_sequel_nothing_by_itself),
		cmocka_unit_test(the_runtime_knows_better_than_the_open_files_where_work_is),
		cmocka_unit_test(a_driver_that_announces_no_success_is_checked_by_the_canary),
		cmocka_unit_test(an_incident_is_reported_in_time_though_the_hold_goes_on),
		cmocka_unit_test(only_enough_resets_within_the_window_give_a_gpu_up),
		cmocka_unit_test(a_rebind_waits_for_leave_for_the_dump_and_for_the_last_client),
		cmocka_unit_test(a_storm_is_counted_past_its_first_incidents),
		cmocka_unit_test(uevents_tell_of_resets_and_of_what_would_mend_a_gpu),
		cmocka_unit_test(the_rule_for_an_unmanaged_program_matches_it_and_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
