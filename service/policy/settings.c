#include "service/policy/settings.h"

#include <strings.h>

static const struct value_type percent = { "PERCENT", parse_percent, format_percent };
static const struct value_type duration = { "TIME", parse_duration, format_duration };
static const struct value_type size = { "SIZE", parse_size, format_size };

const struct setting_info setting_table[SETTING_COUNT] = {
	[SETTING_SHARE] = { "Share", "share", &percent, SHARE_FULL / 100, SHARE_FULL, SHARE_FULL,
			    "the most of a GPU's time that the job may use" },
	[SETTING_TIME_SLICE] = { "TimeSlice", "time-slice", &duration, NS_PER_US, 60 * NS_PER_S,
				 DEFAULT_SLICE_NS, "the length that long kernels are cut to" },
	[SETTING_GPU_MEMORY_MAX] = { "GPUMemoryMax", "gpu-memory-max", &size, 1 << 10, INT64_C(1) << 50, 0,
				     "the most GPU memory that the job may allocate" },
	[SETTING_HANG_TIMEOUT] = { "HangTimeout", "hang-timeout", &duration, 10 * NS_PER_MS,
				   365 * (86400 * NS_PER_S), 0,
				   "end the job if its work on a GPU stalls for this long" },
};

struct settings settings_default(void)
{
	struct settings settings;

	for (enum setting i = 0; i < SETTING_COUNT; i++)
		settings.values[i] = setting_table[i].default_value;
	return settings;
}

bool setting_parse(enum setting setting, const char *text, int64_t *ret, char cause[SETTING_CAUSE_SIZE])
{
	const struct setting_info *info = &setting_table[setting];
	const bool may_be_off = info->default_value == 0;
	int64_t value = 0;

	if (may_be_off && (strcasecmp(text, "infinity") == 0 || strcasecmp(text, "off") == 0)) {
		*ret = 0;
		return true;
	}
	const char *refusal = info->type->parse(text, &value);
	/* As for timeout(1), a timeout of 0 is none. A memory cap of 0 would be read either way. */
	const bool zero_is_off = may_be_off && info->type == &duration;

	if (refusal) {
		snprintf(cause, SETTING_CAUSE_SIZE, "%s", refusal);
		return false;
	}
	if ((value < info->min && !(zero_is_off && value == 0)) || value > info->max) {
		snprintf(cause, SETTING_CAUSE_SIZE, "is out of range; use %s to %s%s",
			 info->type->format(info->min).text, info->type->format(info->max).text,
			 may_be_off ? ", or off" : "");
		return false;
	}
	*ret = value;
	return true;
}

struct value_text setting_format(enum setting setting, int64_t value)
{
	return value == 0 ? (struct value_text){ "off" } : setting_table[setting].type->format(value);
}

void settings_write_page(const struct settings *settings, struct page_settings *page)
{
	page->share = (int32_t)settings->values[SETTING_SHARE];
	page->slice_ns = settings->values[SETTING_TIME_SLICE];
	page->memory_max_bytes = settings->values[SETTING_GPU_MEMORY_MAX];
	page->hang_timeout_ns = settings->values[SETTING_HANG_TIMEOUT];
}
