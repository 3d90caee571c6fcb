#include "lib/policy/private.h"

#define KEY(section, name, ...)                                                                              \
	{                                                                                                    \
		section,                                                                                     \
		{                                                                                            \
			.key = name, .type = __VA_ARGS__                                                     \
		}                                                                                            \
	}
#define WATCHDOG(...) KEY("Watchdog", __VA_ARGS__)
#define TIMEOUT(name) KEY("Scheduler", name, &duration_type, NS_PER_US, 3600 * NS_PER_S, 0)

static const struct value_type rebinding_type = {
	"WHICH", .refusal = "is not known; use never, headless or always",
	.names = { [REBIND_NEVER] = "never", [REBIND_HEADLESS] = "headless", [REBIND_ALWAYS] = "always" }
};

const struct global_info global_table[GLOBAL_COUNT] = {
	[GLOBAL_COMPOSITOR_PRIORITY] = KEY("Compositor", "Priority", &priority_type, PRIORITY_NORMAL,
					   PRIORITY_HIGH, PRIORITY_NORMAL),
	[GLOBAL_COMPOSITOR_GPU_MEMORY_LOW] =
		KEY("Compositor", "GPUMemoryLow", &size_type, 1 << 20, LARGEST_SIZE, 0),
	[GLOBAL_RECOVERY] = WATCHDOG("Recovery", &recovery_type, RECOVERY_END, RECOVERY_LOG, RECOVERY_END),
	/* These three defaults are those of Windows' timeout detection and recovery. */
	[GLOBAL_STALL_TIMEOUT] =
		WATCHDOG("StallTimeout", &duration_type, 500 * NS_PER_MS, 3600 * NS_PER_S, 2 * NS_PER_S),
	[GLOBAL_RESET_LIMIT] = WATCHDOG("ResetLimit", &count_type, 1, RESET_LIMIT_MAX, 5),
	[GLOBAL_RESET_WINDOW] =
		WATCHDOG("ResetWindow", &duration_type, NS_PER_S, 86400 * NS_PER_S, 60 * NS_PER_S),
	[GLOBAL_REBIND] = WATCHDOG("Rebind", &rebinding_type, REBIND_NEVER, REBIND_ALWAYS, REBIND_HEADLESS),
	[GLOBAL_KEEP_DUMPS] = WATCHDOG("KeepDumps", &count_type, 0, 1000, 5),
	[GLOBAL_DUMP_SIZE_MAX] = WATCHDOG("DumpSizeMax", &size_type, 1 << 10, LARGEST_SIZE, 64 << 20),
	[GLOBAL_ON_INCIDENT] = WATCHDOG("OnIncident", NULL, 0, 0, 0),
	[GLOBAL_GPUS_PER_USER] = KEY("Queue", "GPUsPerUser", &count_type, 1, DEVICES_MAX, 0),
	[GLOBAL_TIMEOUTS + GPU_TIMEOUT_PREEMPT] = TIMEOUT("PreemptTimeout"),
	[GLOBAL_TIMEOUTS + GPU_TIMEOUT_TIMESLICE] = TIMEOUT("TimesliceDuration"),
	[GLOBAL_TIMEOUTS + GPU_TIMEOUT_HEARTBEAT] = TIMEOUT("HeartbeatInterval"),
	[GLOBAL_TIMEOUTS + GPU_TIMEOUT_STOP] = TIMEOUT("StopTimeout"),
	[GLOBAL_TIMEOUTS + GPU_TIMEOUT_JOB] = TIMEOUT("JobTimeout"),
};

struct policy *policy_new(void)
{
	struct policy *policy = calloc(1, sizeof(*policy));

	if (!policy)
		return NULL;
	policy->pattern_bytes_max = PATTERN_BYTES_MAX;
	for (size_t i = 0; i < GLOBAL_COUNT; i++) {
		policy->globals[i].key = global_table[i].setting.key;
		policy->globals[i].value = global_table[i].setting.default_value;
	}
	return policy;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	for (size_t i = 0; i < policy->rule_count; i++) {
		for (enum condition j = 0; j < CONDITION_COUNT; j++)
			policy_clear_patterns(policy, &policy->rules[i].conditions[j]);
		policy_clear_patterns(policy, &policy->rules[i].link_targets);
	}
	for (size_t i = 0; i < GLOBAL_COUNT; i++)
		free(policy->globals[i].text);
	free(policy->rules);
	free(policy);
}

void policy_mark_flawed(struct policy *policy)
{
	struct global_value *recovery = &policy->globals[GLOBAL_RECOVERY];

	policy->is_flawed = true;
	recovery->value = MAX(recovery->value, RECOVERY_HOLD);
}

const struct global_value *policy_global(const struct policy *policy, enum global_setting setting)
{
	return &policy->globals[setting];
}

int policy_open_rule(struct policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->rule_count; i++)
		if (strcmp(policy->rules[i].name, name) == 0)
			return (int)i;
	if (policy->rule_count == RULES_MAX)
		return -E2BIG;

	struct rule *rules = reallocarray(policy->rules, policy->rule_count + 1, sizeof(*rules));
	if (!rules)
		return -ENOMEM;
	policy->rules = rules;

	struct rule *rule = &rules[policy->rule_count];
	*rule = (struct rule){ .settings = settings_default() };
	snprintf(rule->name, sizeof(rule->name), "%s", name);
	return (int)policy->rule_count++;
}

int policy_add_pattern(struct policy *policy, struct pattern_list *list, const char *pattern)
{
	const size_t bytes = strlen(pattern) + PATTERN_OVERHEAD;
	size_t place = 0;

	for (size_t end = list->count; place < end;) {
		const size_t middle = place + (end - place) / 2;
		const int order = strcmp(list->patterns[middle], pattern);

		if (order == 0)
			return 0;
		if (order < 0)
			place = middle + 1;
		else
			end = middle;
	}
	if (policy->pattern_bytes + bytes > policy->pattern_bytes_max)
		return -E2BIG;

	char **patterns = reallocarray(list->patterns, list->count + 1, sizeof(*patterns));
	if (!patterns)
		return -ENOMEM;
	list->patterns = patterns;

	char *copy = strdup(pattern);
	if (!copy)
		return -ENOMEM;
	memmove(patterns + place + 1, patterns + place, (list->count++ - place) * sizeof(*patterns));
	patterns[place] = copy;
	policy->pattern_bytes += bytes;
	return 0;
}

void policy_clear_patterns(struct policy *policy, struct pattern_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		policy->pattern_bytes -= strlen(list->patterns[i]) + PATTERN_OVERHEAD;
		free(list->patterns[i]);
	}
	free(list->patterns);
	*list = (struct pattern_list){ 0 };
}
