/* Whether a process that a job has started stays in that job. */
#include "service/jobs/job.h"
#include "service/jobs/user_rules.h"
#include "tests/unit/unit.h"

static struct manager manager;
static struct policy *own;
static struct job job;

/* These two take the place of user_rules.c, which needs systemd to read a file. */
const struct policy *user_rules_of(const struct manager *of, uid_t uid)
{
	(void)of, (void)uid;
	return own;
}

void user_rules_request(struct client *client)
{
	(void)client;
}

static struct policy *load(const char *text)
{
	struct policy *policy = NULL;
	struct policy_error error;

	if (policy_load_file(scratch_file("rules.conf", text), &policy, &error) < 0)
		fail_msg("%s", error.text);
	return policy;
}

static int set_up(void **state)
{
	(void)state;
	manager.policy = load("[Rule site]\nExecutable=limited helper\nShare=10\n"
			      "[Rule other]\nExecutable=stranger\nShare=20\n");
	own = load("[Rule mine]\nExecutable=child helper\nShare=90\n");
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	policy_free(manager.policy);
	policy_free(own);
	return 0;
}

static void start(const char *executable)
{
	struct policy_match match;

	policy_match(manager.policy, &(struct process_facts){ .executable = executable }, &match);
	job = (struct job){ .manager = &manager,
			    .imposed = settings_default(),
			    .machine_rules_length = match.machine_rules_length };
	memcpy(job.rules, match.rules, sizeof(job.rules));
}

static bool keeps(const char *executable)
{
	AUTO_FREE char *copy = strdup(executable);

	return job_suits(&job, &(struct client){ .identity.executable = copy });
}

TEST(only_another_rule_of_the_machine_takes_a_process_out_of_a_limited_job)
{
	start("/bin/limited");
	assert_true(keeps("/bin/plain"));
	assert_true(keeps("/bin/child"));
	assert_true(keeps("/bin/helper"));
	assert_false(keeps("/bin/stranger"));
}

TEST(an_own_rule_does_so_only_until_an_administrator_sets_something)
{
	char cause[SETTING_CAUSE_SIZE];

	start("/bin/free");
	assert_true(keeps("/bin/plain"));
	assert_false(keeps("/bin/child"));
	assert_true(settings_assign(&job.imposed, SETTING_SHARE, "10", &origin_of_administrator, cause));
	assert_true(keeps("/bin/child"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_another_rule_of_the_machine_takes_a_process_out_of_a_limited_job),
		cmocka_unit_test(an_own_rule_does_so_only_until_an_administrator_sets_something),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
