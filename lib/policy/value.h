/* Values as users type them, spelled as in systemd. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VALUE_TEXT_SIZE 32

/* A refresh rate is kept as its period, so that the smaller is the tighter. This one is "off". */
#define REFRESH_OFF INT64_MAX

struct value_text {
	char text[VALUE_TEXT_SIZE];
};

/* Each returns NULL, or the cause of the refusal as a phrase that can follow the value. */
const char *parse_percent(const char *text, int64_t *ret_hundredths);
const char *parse_duration(const char *text, int64_t *ret_ns);
const char *parse_size(const char *text, int64_t *ret_bytes);
const char *parse_temperature(const char *text, int64_t *ret_millidegrees);
const char *parse_power(const char *text, int64_t *ret_microwatts);
const char *parse_refresh_rate(const char *text, int64_t *ret_period_ns);
const char *parse_whole_number(const char *text, int64_t *ret);

/* Finds the index of a name, in any letter case. The list may have gaps. */
bool parse_name(const char *text, const char *const *names, size_t count, int64_t *ret_index);

/* In the largest unit that gives a whole number, so that the text parses back to the same value. */
struct value_text format_percent(int64_t hundredths);
struct value_text format_duration(int64_t ns);
struct value_text format_size(int64_t bytes);
struct value_text format_temperature(int64_t millidegrees);
struct value_text format_power(int64_t microwatts);
struct value_text format_refresh_rate(int64_t period_ns);
struct value_text format_whole_number(int64_t number);
struct value_text format_name(const char *name);

/* To three digits or so, for people. */
struct value_text format_rough_duration(int64_t ns);
