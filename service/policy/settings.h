/* The one table of settings. A setting's key and flag are the same words: TimeSlice= is --time-slice. */
#pragma once

#include "kernels/control/page.h"
#include "service/policy/value.h"

enum setting {
	SETTING_SHARE,
	SETTING_TIME_SLICE,
	SETTING_GPU_MEMORY_MAX,
	SETTING_HANG_TIMEOUT,
	SETTING_COUNT,
};

struct value_type {
	const char *placeholder;
	const char *(*parse)(const char *text, int64_t *ret);
	struct value_text (*format)(int64_t value);
};

struct setting_info {
	const char *key, *flag;
	const struct value_type *type;
	int64_t min, max;
	int64_t default_value; /* 0: off, which users write as "infinity" or "off" */
	const char *help;
};

struct settings {
	int64_t values[SETTING_COUNT];
};

#define SETTING_CAUSE_SIZE 128

extern const struct setting_info setting_table[SETTING_COUNT];

struct settings settings_default(void);

/* On failure, writes the cause as a phrase that can follow the value. */
bool setting_parse(enum setting setting, const char *text, int64_t *ret, char cause[SETTING_CAUSE_SIZE]);
struct value_text setting_format(enum setting setting, int64_t value);

void settings_write_page(const struct settings *settings, struct page_settings *page);
