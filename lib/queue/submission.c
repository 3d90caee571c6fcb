#include "lib/queue/submission.h"

#include "lib/policy/hours.h"
#include "lib/queue/ranges.h"

#include <strings.h>

#define LONGEST_NAME 200
#define MOST_RETRIES 100

const char *const submit_option_keys[SUBMIT_OPTION_COUNT] = {
	[SUBMIT_NAME] = "Name",	      [SUBMIT_GPU_FRACTION] = "GPUFraction",
	[SUBMIT_DEVICE] = "Device",   [SUBMIT_ARRAY] = "Array",
	[SUBMIT_AFTER] = "After",     [SUBMIT_RETRIES] = "Retries",
	[SUBMIT_GPUS] = "GPUs",	      [SUBMIT_TIME] = "Time",
	[SUBMIT_PROGRAM] = "Program", [SUBMIT_RULE_HOURS] = "RuleHours",
};

struct submission submission_default(void)
{
	return (struct submission){ .settings = settings_default(), .fraction = SHARE_FULL, .gpu_count = 1 };
}

/* Rounded down, so that three jobs of 1/3 fit on a GPU. */
static const char *parse_fraction(const char *text, int64_t *ret)
{
	char *end;
	double value = strtod(text, &end);

	*ret = FRACTION_AUTO;
	if (strcasecmp(text, "auto") == 0)
		return NULL;
	if (*end == '/')
		value /= strtod(end + 1, &end);
	else if (*end == '%' && ++end)
		value /= 100;
	if (end == text || end[strspn(end, " \t\r\n")] || text[strspn(text, "0123456789./% \t\r\n")])
		return "is not a fraction; write it like 0.5, 1/3 or auto";
	if (value > 1)
		return "is more than one GPU; use 0.01 to 1, or auto";
	if (!(value >= 0.01))
		return "is too small; use 0.01 to 1, or auto";
	*ret = (int64_t)(value * SHARE_FULL + 1e-6);
	return NULL;
}

const char *parse_job_id(const char *text, int64_t *ret)
{
	return parse_whole_number(text, ret) || *ret == 0 ? "is not a job's id; see gpunice queue" : NULL;
}

static const char *parse_after(const char *text, struct submission *submission)
{
	char copy[PATH_MAX + 1], *rest = copy;
	int64_t id;

	snprintf(copy, sizeof(copy), "%s", text);
	submission->after_count = 0;
	while (rest) {
		const char *cause = parse_job_id(strsep(&rest, ","), &id);

		if (cause)
			return strchr(text, ',') ? "is not a list of jobs' ids; write it like 3,4" : cause;
		size_t i = 0;
		while (i < submission->after_count && submission->after[i] != id)
			i++;
		if (i == AFTER_MAX)
			return "has more than 256 jobs; make them one array";
		submission->after[i] = id;
		submission->after_count += i == submission->after_count;
	}
	return NULL;
}

const char *submission_set(struct submission *submission, enum submit_option option, const char *text)
{
	const char *cause;

	submission->options[option] = text;
	if (strlen(text) > PATH_MAX)
		return "is too long";
	switch (option) {
	case SUBMIT_NAME:
		return strlen(text) > LONGEST_NAME ? "is longer than 200 bytes" : NULL;
	case SUBMIT_GPU_FRACTION:
		return parse_fraction(text, &submission->fraction);
	case SUBMIT_ARRAY:
		return ranges_check(text);
	case SUBMIT_AFTER:
		return parse_after(text, submission);
	case SUBMIT_RETRIES:
		cause = parse_whole_number(text, &submission->retries);
		return !cause && submission->retries > MOST_RETRIES ? "is out of range; use 0 to 100" : cause;
	case SUBMIT_GPUS:
		cause = parse_whole_number(text, &submission->gpu_count);
		return !cause && (submission->gpu_count < 1 || submission->gpu_count > DEVICES_MAX)
			       ? "is out of range; use 1 to 32"
			       : cause;
	case SUBMIT_TIME:
		cause = parse_duration(text, &submission->time_limit_ns);
		return !cause && submission->time_limit_ns < NS_PER_S
			       ? "is too short; use 1s or more, or leave it out"
			       : cause;
	case SUBMIT_RULE_HOURS:
		return parse_hours(text, &submission->rule_hours);
	default:
		return NULL;
	}
}
