/*
 * The one table of settings. A setting's key and flag are the same words: TimeSlice= is --time-slice.
 * Of two values the smaller is always the tighter, except that 0 is "off".
 */
#pragma once

#include "kernels/control/page.h"
#include "lib/policy/value.h"

enum setting {
	SETTING_PRIORITY,     /* enum priority */
	SETTING_DEMOTE,	      /* enum demotion */
	SETTING_SHARE,	      /* hundredths of a percent */
	SETTING_TIME_SLICE,   /* 0: it follows the display */
	SETTING_REFRESH_RATE, /* a period, REFRESH_OFF, or 0 to find it */
	SETTING_GPU_MEMORY_MAX,
	SETTING_HANG_TIMEOUT,
	SETTING_RECOVERY, /* enum recovery */
	SETTING_CPU_WEIGHT,
	SETTING_CPU_QUOTA, /* hundredths of a percent of one core */
	SETTING_MEMORY_MAX,
	SETTING_IO_WEIGHT,
	SETTING_SHARE_WHEN_AWAY,
	SETTING_AWAY_AFTER,
	SETTING_SHARE_ON_BATTERY,
	SETTING_TEMPERATURE_MAX, /* thousandths of a degree Celsius */
	SETTING_POWER_MAX,	 /* microwatts */
	SETTING_HOURS,		 /* as in hours.h; the tighter lies within the other */
	SETTING_COUNT,
};

enum priority {
	PRIORITY_IDLE = 1, /* all that low is, and more: test with settings_are_low() */
	PRIORITY_LOW,
	PRIORITY_NORMAL,
	PRIORITY_HIGH,
};

/* When Priority=low lowers the contexts on a driver with demotion_risks_reset. */
enum demotion {
	DEMOTE_ALWAYS = 1,
	DEMOTE_SLICED, /* only while the program's kernels are sliced */
};

/* The strongest step that the watchdog may take. */
enum recovery {
	RECOVERY_END = 1,
	RECOVERY_HOLD,
	RECOVERY_LOG,
};

enum origin_kind {
	ORIGIN_NONE, /* not set: the value is a default */
	ORIGIN_SHIPPED,
	ORIGIN_ADMINISTRATOR, /* a file in /etc */
	ORIGIN_USER,	      /* the user's own rules */
	ORIGIN_FLAG,
	ORIGIN_COMMAND, /* given to a running program */
};

#define ORIGIN_TEXT_SIZE 128

struct origin {
	enum origin_kind kind;
	char text[ORIGIN_TEXT_SIZE]; /* as "/etc/gpunice/gpunice.conf:12", "--share" or "gpunice set" */
};

/* A number with its parser and printer, or else one of a list of names. */
struct value_type {
	const char *placeholder;
	const char *(*parse)(const char *text, int64_t *ret);
	struct value_text (*format)(int64_t value);
	const char *refusal;
	const char *names[5]; /* by value */
};

struct setting_info {
	const char *key, *flag;
	const struct value_type *type;
	int64_t min, max;
	int64_t default_value; /* 0: off, which users write as "infinity" or "off" */
	const char *help;
	bool is_automatic;  /* then 0 is written as "auto" */
	bool needs_service; /* gpunice run alone cannot enforce it */
};

/* Holds no pointer, so it outlives the policy that it came from. */
struct settings {
	int64_t values[SETTING_COUNT];
	struct origin origins[SETTING_COUNT];
};

/* What Priority=idle leaves a job that has to give way: a slice of 2 ms every 40 ms. */
#define SHARE_TRICKLE (SHARE_FULL / 20)

#define SETTING_CAUSE_SIZE 320
#define LARGEST_SIZE (INT64_C(1) << 50)

extern const struct value_type priority_type, recovery_type, duration_type, size_type, count_type;
extern const struct setting_info setting_table[SETTING_COUNT];

/* On failure, writes the cause as a phrase that can follow the value. */
bool setting_info_parse(const struct setting_info *info, const char *text, int64_t *ret,
			char cause[SETTING_CAUSE_SIZE]);
struct value_text value_format(const struct value_type *type, int64_t value);
struct value_text setting_info_format(const struct setting_info *info, int64_t value);
struct value_text setting_format(enum setting setting, int64_t value);

/* By its key, in any letter case. -ENOENT if there is none. */
int setting_find(const char *key);

/* The table's defaults, with nothing set. */
struct settings settings_default(void);

static inline bool settings_has(const struct settings *settings, enum setting setting)
{
	return settings->origins[setting].kind != ORIGIN_NONE;
}

bool settings_has_any(const struct settings *settings);

static inline bool settings_are_low(const struct settings *settings)
{
	return settings->values[SETTING_PRIORITY] <= PRIORITY_LOW;
}

/* Parses one value and records its origin. On failure, as setting_info_parse(). */
bool settings_assign(struct settings *settings, enum setting setting, const char *text,
		     const struct origin *origin, char cause[SETTING_CAUSE_SIZE]);

/* Takes over all that is set in the request, for a caller with the administrator's rights. */
void settings_override(struct settings *settings, const struct settings *request);

/*
 * The same for an ordinary user, where settings come from policy_match(). A value that would loosen what the
 * administrator set, or raise the priority to high, is left out; then the result is false, and the cause is
 * a sentence about the first such value.
 */
bool settings_tighten(struct settings *settings, const struct settings *request,
		      char cause[SETTING_CAUSE_SIZE]);

/*
 * Adds to a user's flags what their own rules set and the flags do not. What settings_tighten() would refuse
 * within those bounds is left out; then it returns the first such setting, and else SETTING_COUNT.
 */
enum setting settings_add_own(struct settings *flags, const struct settings *own,
			      const struct settings *bounds, char cause[SETTING_CAUSE_SIZE]);

/* The share is the one in effect, which need not be Share=. The slice length is left to slices_write(). */
void settings_write_page(const struct settings *settings, int share, struct page_settings *page);
