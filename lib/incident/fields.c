#include "lib/incident/fields.h"

#include "lib/text/message.h"

enum field_type {
	FIELD_TEXT,
	FIELD_NUMBER, /* an int or unsigned */
	FIELD_CHOICE, /* an enum */
	FIELD_TIME,
};

static const char *const reach_names[] = { "", "context", "whole", NULL };
static const char *const blame_names[] = { "", "driver", "hardware", "request-limit", NULL };

#define MEMBER(name) offsetof(struct incident, name), sizeof(((struct incident *)0)->name)

static const struct field {
	const char *prefix;
	enum field_type type;
	size_t offset, size;
	const char *const *choices;
} fields[] = {
	{ "GPUNICE_INCIDENT=", FIELD_TEXT, MEMBER(id), NULL },
	{ "GPUNICE_GPU=", FIELD_TEXT, MEMBER(device), NULL },
	{ "GPUNICE_DRIVER=", FIELD_TEXT, MEMBER(driver), NULL },
	{ "GPUNICE_KIND=", FIELD_CHOICE, MEMBER(kind), incident_kind_names },
	{ "GPUNICE_OUTCOME=", FIELD_CHOICE, MEMBER(outcome), incident_outcome_names },
	{ "GPUNICE_CAUSE=", FIELD_CHOICE, MEMBER(blame), blame_names },
	{ "GPUNICE_PROCESS=", FIELD_TEXT, MEMBER(process), NULL },
	{ "GPUNICE_PID=", FIELD_NUMBER, MEMBER(pid), NULL },
	{ "GPUNICE_KERNEL=", FIELD_TEXT, MEMBER(kernel), NULL },
	{ "GPUNICE_HOLDERS=", FIELD_TEXT, MEMBER(holders), NULL },
	{ "GPUNICE_OWNERS=", FIELD_TEXT, MEMBER(owners), NULL },
	{ "GPUNICE_STEPS=", FIELD_TEXT, MEMBER(steps), NULL },
	{ "GPUNICE_RESETS=", FIELD_NUMBER, MEMBER(resets), NULL },
	{ "GPUNICE_RESET_REACH=", FIELD_CHOICE, MEMBER(reach), reach_names },
	{ "GPUNICE_DUMP=", FIELD_TEXT, MEMBER(dump), NULL },
	{ "GPUNICE_XID=", FIELD_NUMBER, MEMBER(xid), NULL },
	{ "GPUNICE_ENGINE=", FIELD_TEXT, MEMBER(engine), NULL },
	{ "GPUNICE_FIRST_MONOTONIC_USEC=", FIELD_TIME, MEMBER(first_ns), NULL },
	{ "GPUNICE_LAST_MONOTONIC_USEC=", FIELD_TIME, MEMBER(last_ns), NULL },
};

_Static_assert(ARRAY_SIZE(fields) <= INCIDENT_FIELDS_MAX, "struct incident_fields is too small");

/* Returns a text to be freed, which is empty or NULL if the value is not known. */
static char *format_value(const struct field *field, const void *value)
{
	char text[24];

	if (field->type == FIELD_TEXT)
		return printable(value);
	if (field->type == FIELD_CHOICE)
		return strdup(field->choices[*(const unsigned *)value]);

	const int64_t number =
		field->type == FIELD_TIME ? *(const int64_t *)value / NS_PER_US : *(const int *)value;
	snprintf(text, sizeof(text), "%" PRId64, number);
	return number > 0 ? strdup(text) : NULL;
}

void incident_to_fields(const struct incident *incident, struct incident_fields *ret)
{
	ret->count = 0;
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		AUTO_FREE char *value = format_value(field, (const char *)incident + field->offset);

		if (value && value[0])
			snprintf(ret->text[ret->count++], sizeof(ret->text[0]), "%s%s", field->prefix, value);
	}
	for (size_t i = 0; i <= ret->count; i++)
		ret->list[i] = i < ret->count ? ret->text[i] : NULL;
}

static void parse_value(const struct field *field, const char *text, void *value)
{
	const unsigned long long number = strtoull(text, NULL, 10);

	if (field->type == FIELD_TEXT)
		snprintf(value, field->size, "%s", text);
	else if (field->type == FIELD_NUMBER && number <= INT32_MAX)
		*(int *)value = (int)number;
	else if (field->type == FIELD_TIME && number <= INT64_MAX / 2 / NS_PER_US)
		*(int64_t *)value = (int64_t)number * NS_PER_US;
	for (unsigned choice = 0; field->type == FIELD_CHOICE && field->choices[choice]; choice++)
		if (strcmp(text, field->choices[choice]) == 0)
			*(unsigned *)value = choice;
}

void incident_read_field(struct incident *incident, const char *field, size_t length)
{
	char text[sizeof(((struct incident_fields *)0)->text[0])];

	*(char *)mempcpy(text, field, MIN(length, sizeof(text) - 1)) = '\0';
	for (const struct field *known = fields; known < fields + ARRAY_SIZE(fields); known++)
		if (strncmp(text, known->prefix, strlen(known->prefix)) == 0)
			parse_value(known, text + strlen(known->prefix), (char *)incident + known->offset);
}
