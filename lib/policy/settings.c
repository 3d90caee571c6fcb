#include "lib/policy/settings.h"

#include "lib/policy/hours.h"

#include <strings.h>

#define HARMLESS_SLICE_NS NS_PER_MS /* on most displays */
#define LARGEST_WEIGHT 10000
#define LARGEST_CPU_QUOTA (INT64_C(8192) * SHARE_FULL) /* the most cores that Linux runs on */

const struct value_type priority_type = { "LEVEL",
					  .refusal = "is not a priority; use idle, low, normal or high",
					  .names = { [PRIORITY_IDLE] = "idle",
						     [PRIORITY_LOW] = "low",
						     [PRIORITY_NORMAL] = "normal",
						     [PRIORITY_HIGH] = "high" } };
const struct value_type recovery_type = {
	"STEP", .refusal = "is not a step of recovery; use log, hold or end",
	.names = { [RECOVERY_END] = "end", [RECOVERY_HOLD] = "hold", [RECOVERY_LOG] = "log" }
};
static const struct value_type demotion_type = {
	"WHEN", .refusal = "is not known; use sliced or always",
	.names = { [DEMOTE_ALWAYS] = "always", [DEMOTE_SLICED] = "sliced" }
};
const struct value_type count_type = { "COUNT", .parse = parse_whole_number, format_whole_number };
const struct value_type duration_type = { "TIME", .parse = parse_duration, format_duration };
const struct value_type size_type = { "SIZE", .parse = parse_size, format_size };
static const struct value_type percent_type = { "PERCENT", .parse = parse_percent, format_percent };
static const struct value_type weight_type = { "WEIGHT", .parse = parse_whole_number, format_whole_number };
static const struct value_type temperature_type = { "DEG", .parse = parse_temperature, format_temperature };
static const struct value_type hours_type = { "HOURS", .parse = parse_hours, format_hours };
static const struct value_type rate_type = { "HZ", .parse = parse_refresh_rate, format_refresh_rate };
static const struct value_type power_type = { "WATTS", .parse = parse_power, format_power };

const struct setting_info setting_table[SETTING_COUNT] = {
	[SETTING_PRIORITY] = { "Priority", "priority", &priority_type, PRIORITY_IDLE, PRIORITY_HIGH,
			       PRIORITY_NORMAL, .help = "idle, or low to give way to others, or normal" },
	[SETTING_DEMOTE] = { "Demote", "demote", &demotion_type, DEMOTE_ALWAYS, DEMOTE_SLICED, DEMOTE_SLICED,
			     .help = "where a low priority risks a reset: sliced or always" },
	[SETTING_SHARE] = { "Share", "share", &percent_type, SHARE_FULL / 100, SHARE_FULL, SHARE_FULL,
			    .help = "the most of a GPU's time that the job may use" },
	[SETTING_TIME_SLICE] = { "TimeSlice", "time-slice", &duration_type, NS_PER_US, 60 * NS_PER_S, 0,
				 .help = "the length that long kernels are cut to", .is_automatic = true },
	[SETTING_REFRESH_RATE] = { "RefreshRate", "refresh-rate", &rate_type, NS_PER_MS, REFRESH_OFF, 0,
				   .help = "the display's rate, which slices follow, or off",
				   .is_automatic = true },
	[SETTING_GPU_MEMORY_MAX] = { "GPUMemoryMax", "gpu-memory-max", &size_type, 1 << 10, LARGEST_SIZE, 0,
				     .help = "the most GPU memory that the job may allocate" },
	[SETTING_HANG_TIMEOUT] = { "HangTimeout", "hang-timeout", &duration_type, 10 * NS_PER_MS,
				   365 * (86400 * NS_PER_S), 0,
				   .help = "end the job if its work on a GPU stalls for this long" },
	[SETTING_RECOVERY] = { "Recovery", "recovery", &recovery_type, RECOVERY_END, RECOVERY_LOG,
			       RECOVERY_END,
			       .help = "the most to do to the job after a GPU reset: log, hold or end" },
	[SETTING_CPU_WEIGHT] = { "CPUWeight", "cpu-weight", &weight_type, 1, LARGEST_WEIGHT, 0,
				 .help = "the job's claim on a busy CPU, where others have 100",
				 .needs_service = true },
	[SETTING_CPU_QUOTA] = { "CPUQuota", "cpu-quota", &percent_type, SHARE_FULL / 100, LARGEST_CPU_QUOTA,
				0, .help = "the most CPU time that the job may use; 100% is a core",
				.needs_service = true },
	[SETTING_MEMORY_MAX] = { "MemoryMax", "memory-max", &size_type, 1 << 20, LARGEST_SIZE, 0,
				 .help = "the most main memory that the job may use", .needs_service = true },
	[SETTING_IO_WEIGHT] = { "IOWeight", "io-weight", &weight_type, 1, LARGEST_WEIGHT, 0,
				.help = "the job's claim on a busy disk, where others have 100",
				.needs_service = true },
	[SETTING_SHARE_WHEN_AWAY] = { "ShareWhenAway", "share-when-away", &percent_type, SHARE_FULL / 100,
				      SHARE_FULL, 0, .help = "the share instead, while the user is away",
				      .needs_service = true },
	[SETTING_AWAY_AFTER] = { "AwayAfter", "away-after", &duration_type, NS_PER_S, 86400 * NS_PER_S,
				 300 * NS_PER_S, .help = "the time without input that counts as away" },
	[SETTING_SHARE_ON_BATTERY] = { "ShareOnBattery", "share-on-battery", &percent_type, SHARE_FULL / 100,
				       SHARE_FULL, 0,
				       .help = "the most share while the machine is on battery",
				       .needs_service = true },
	[SETTING_TEMPERATURE_MAX] = { "TemperatureMax", "temperature-max", &temperature_type, 30000, 120000,
				      0, .help = "lower the share to keep the GPU this cool",
				      .needs_service = true },
	[SETTING_POWER_MAX] = { "PowerMax", "power-max", &power_type, 1000000, INT64_C(5000000000), 0,
				.help = "lower the share to keep the GPU at this power",
				.needs_service = true },
	[SETTING_HOURS] = { "Hours", "hours", &hours_type, HOURS(0, 1), HOURS(0, MINUTES_PER_DAY), 0,
			    .help = "when the job is to run each day, as in 22:00-06:00",
			    .needs_service = true },
};

static const char *value_parse(const struct value_type *type, const char *text, int64_t *ret)
{
	if (type->parse)
		return type->parse(text, ret);
	return parse_name(text, type->names, ARRAY_SIZE(type->names), ret) ? NULL : type->refusal;
}

struct value_text value_format(const struct value_type *type, int64_t value)
{
	return type->format ? type->format(value) : format_name(type->names[value]);
}

bool setting_info_parse(const struct setting_info *info, const char *text, int64_t *ret,
			char cause[SETTING_CAUSE_SIZE])
{
	const bool may_be_off = info->default_value == 0 && !info->is_automatic;
	int64_t value = 0;

	if ((may_be_off && (strcasecmp(text, "infinity") == 0 || strcasecmp(text, "off") == 0)) ||
	    (info->is_automatic && strcasecmp(text, "auto") == 0)) {
		*ret = 0;
		return true;
	}
	const char *refusal = value_parse(info->type, text, &value);
	/* As for timeout(1), a timeout of 0 is none. A memory cap of 0 would be read either way. */
	const bool zero_is_off = may_be_off && info->type == &duration_type;

	if (refusal) {
		snprintf(cause, SETTING_CAUSE_SIZE, "%s", refusal);
		return false;
	}
	if ((value < info->min && !(zero_is_off && value == 0)) || value > info->max) {
		snprintf(cause, SETTING_CAUSE_SIZE, "is out of range; use %s to %s%s",
			 value_format(info->type, info->min).text, value_format(info->type, info->max).text,
			 may_be_off ? ", or off" : "");
		return false;
	}
	*ret = value;
	return true;
}

struct value_text setting_info_format(const struct setting_info *info, int64_t value)
{
	if (value == 0 && info->is_automatic)
		return format_name("auto");
	return value == 0 && info->min > 0 ? (struct value_text){ "off" } : value_format(info->type, value);
}

struct value_text setting_format(enum setting setting, int64_t value)
{
	return setting_info_format(&setting_table[setting], value);
}

int setting_find(const char *key)
{
	for (int i = 0; i < SETTING_COUNT; i++)
		if (strcasecmp(key, setting_table[i].key) == 0)
			return i;
	return -ENOENT;
}

struct settings settings_default(void)
{
	struct settings settings = { 0 };

	for (enum setting i = 0; i < SETTING_COUNT; i++)
		settings.values[i] = setting_table[i].default_value;
	return settings;
}

bool settings_has_any(const struct settings *settings)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(settings, i))
			return true;
	return false;
}

bool settings_assign(struct settings *settings, enum setting setting, const char *text,
		     const struct origin *origin, char cause[SETTING_CAUSE_SIZE])
{
	if (!setting_info_parse(&setting_table[setting], text, &settings->values[setting], cause))
		return false;
	settings->origins[setting] = *origin;
	return true;
}

static void take_over(struct settings *settings, const struct settings *request, enum setting setting)
{
	settings->values[setting] = request->values[setting];
	settings->origins[setting] = request->origins[setting];
}

void settings_override(struct settings *settings, const struct settings *request)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(request, i))
			take_over(settings, request, i);
}

static bool is_imposed(const struct settings *settings, enum setting setting)
{
	return settings->origins[setting].kind == ORIGIN_ADMINISTRATOR;
}

static bool is_looser(int64_t value, int64_t limit)
{
	return limit != 0 && (value == 0 || value > limit);
}

/* The administrator's setting that has slices follow a display, or SETTING_COUNT. */
static enum setting find_imposed_display(const struct settings *settings)
{
	if (is_imposed(settings, SETTING_REFRESH_RATE))
		return settings->values[SETTING_REFRESH_RATE] == REFRESH_OFF ? SETTING_COUNT
									     : SETTING_REFRESH_RATE;
	return is_imposed(settings, SETTING_TIME_SLICE) ? SETTING_TIME_SLICE : SETTING_COUNT;
}

/* The administrator's setting that the value would get round, or SETTING_COUNT. */
static enum setting find_loosened(const struct settings *settings, enum setting setting, int64_t value)
{
	const int64_t *values = settings->values;
	const int64_t share = values[SETTING_SHARE], away_share = values[SETTING_SHARE_WHEN_AWAY] ?: share;

	switch (setting) {
	case SETTING_SHARE_WHEN_AWAY:
		if ((value ?: share) <= away_share)
			return SETTING_COUNT;
		if (!is_imposed(settings, setting) && is_imposed(settings, SETTING_SHARE))
			return SETTING_SHARE;
		return is_imposed(settings, setting) ? setting : SETTING_COUNT;
	case SETTING_HOURS:
		return !hours_lie_within(value, values[setting]) && is_imposed(settings, setting)
			       ? setting
			       : SETTING_COUNT;
	case SETTING_AWAY_AFTER:
		/* The looser delay is the one that brings the larger share sooner, or keeps it for longer. */
		if (value > values[setting])
			return away_share < share && is_imposed(settings, SETTING_SHARE_WHEN_AWAY)
				       ? SETTING_SHARE_WHEN_AWAY
				       : SETTING_COUNT;
		if (value == values[setting])
			return SETTING_COUNT;
		if (is_imposed(settings, setting))
			return setting;
		if (values[SETTING_PRIORITY] == PRIORITY_IDLE && is_imposed(settings, SETTING_PRIORITY))
			return SETTING_PRIORITY;
		return away_share > share && is_imposed(settings, SETTING_SHARE) ? SETTING_SHARE
										 : SETTING_COUNT;
	case SETTING_TIME_SLICE:
		if (values[setting] == 0 && value > HARMLESS_SLICE_NS)
			return find_imposed_display(settings);
		break;
	case SETTING_REFRESH_RATE:
		if (values[setting] == 0 && values[SETTING_TIME_SLICE] == 0 && value != 0)
			return find_imposed_display(settings);
		break;
	default:
		break;
	}
	return is_looser(value, values[setting]) && is_imposed(settings, setting) ? setting : SETTING_COUNT;
}

static bool user_may_set(const struct settings *settings, enum setting setting, int64_t value,
			 char cause[SETTING_CAUSE_SIZE])
{
	const enum setting loosened = find_loosened(settings, setting, value);
	const bool loosens = is_looser(value, settings->values[setting]);
	const char *key = setting_table[setting].key;

	if (loosened != SETTING_COUNT) {
		snprintf(cause, SETTING_CAUSE_SIZE, "%s=%s would loosen %s=%s, which is set in %s", key,
			 setting_format(setting, value).text, setting_table[loosened].key,
			 setting_format(loosened, settings->values[loosened]).text,
			 settings->origins[loosened].text);
		return false;
	}
	if (loosens && setting == SETTING_PRIORITY && value == PRIORITY_HIGH) {
		snprintf(cause, SETTING_CAUSE_SIZE, "%s=high is for the administrator to give, in a rule",
			 key);
		return false;
	}
	return true;
}

bool settings_tighten(struct settings *settings, const struct settings *request,
		      char cause[SETTING_CAUSE_SIZE])
{
	/* A copy, since taking over one value would hide that it bounds another. */
	const struct settings bounds = *settings;
	char later_cause[SETTING_CAUSE_SIZE];
	bool all_taken = true;

	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		if (!settings_has(request, i))
			continue;
		if (user_may_set(&bounds, i, request->values[i], all_taken ? cause : later_cause))
			take_over(settings, request, i);
		else
			all_taken = false;
	}
	return all_taken;
}

enum setting settings_add_own(struct settings *flags, const struct settings *own,
			      const struct settings *bounds, char cause[SETTING_CAUSE_SIZE])
{
	enum setting refused = SETTING_COUNT;

	for (enum setting i = SETTING_COUNT; i-- > 0;) {
		if (!settings_has(own, i) || settings_has(flags, i))
			continue;
		if (user_may_set(bounds, i, own->values[i], cause))
			take_over(flags, own, i);
		else
			refused = i;
	}
	return refused;
}

void settings_write_page(const struct settings *settings, int share, struct page_settings *page)
{
	const bool demotes_all = settings->values[SETTING_DEMOTE] == DEMOTE_ALWAYS;

	page->low_queues = settings_are_low(settings) ? LOW_QUEUES_SLICES + demotes_all : LOW_QUEUES_NONE;
	page->share = share;
	page->memory_max_bytes = settings->values[SETTING_GPU_MEMORY_MAX];
	page->hang_timeout_ns = settings->values[SETTING_HANG_TIMEOUT];
}
