/* A point in time as journalctl's --since spells it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define TIMESTAMP_HINT "try \"2h ago\", yesterday or \"2026-01-31 18:00\""

/* Microseconds on CLOCK_REALTIME. Dates are in the local time zone unless they name another. */
bool timestamp_parse(const char *text, time_t now, int64_t *ret_us);
