/* A window of each day, such as 22:00-06:00, kept as one number. 0 is no window, and so the whole day. */
#pragma once

#include "lib/policy/value.h"

#define MINUTES_PER_DAY 1440
#define HOURS(start_minute, minutes) ((int64_t)(minutes)*MINUTES_PER_DAY + (start_minute))

/* As in value.h. */
const char *parse_hours(const char *text, int64_t *ret);
struct value_text format_hours(int64_t hours);

bool hours_include(int64_t hours, int minute_of_day);
bool hours_lie_within(int64_t inner, int64_t outer);

/* By the machine's clock and time zone. Either may be set at any time, so look again each minute. */
int current_minute_of_day(void);
int64_t next_minute_ns(void);
