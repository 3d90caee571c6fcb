#include "lib/bus/request.h"

/* The request is a row of "Key=value" strings, each with its zero byte. */
_Static_assert(2 * (REQUEST_TEXT_SIZE + 16) + (SETTING_COUNT + 2) * (32 + VALUE_TEXT_SIZE) <
		       PAGE_REQUEST_SIZE,
	       "every request has room");

void request_write(const struct request *request, struct page *page)
{
	char *end = page->request;

	end += sprintf(end, "Supervisor=%d", request->supervisor) + 1;
	end += sprintf(end, "OwnRules=%d", request->has_own_rules) + 1;
	end += sprintf(end, "Executable=%s", request->executable) + 1;
	end += sprintf(end, "CommandLine=%s", request->command_line) + 1;
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&request->flags, i))
			end += sprintf(end, "%s=%s", setting_table[i].key,
				       setting_format(i, request->flags.values[i]).text) +
			       1;
}

static void read_entry(const char *key, const char *value, struct request *request)
{
	const int setting = setting_find(key);
	struct origin origin = { .kind = ORIGIN_FLAG };
	char cause[SETTING_CAUSE_SIZE];

	if (strcmp(key, "Supervisor") == 0) {
		request->supervisor = (pid_t)strtol(value, NULL, 10);
	} else if (strcmp(key, "OwnRules") == 0) {
		request->has_own_rules = *value == '1';
	} else if (strcmp(key, "Executable") == 0) {
		snprintf(request->executable, sizeof(request->executable), "%s", value);
	} else if (strcmp(key, "CommandLine") == 0) {
		snprintf(request->command_line, sizeof(request->command_line), "%s", value);
	} else if (setting >= 0) {
		snprintf(origin.text, sizeof(origin.text), "--%s", setting_table[setting].flag);
		settings_assign(&request->flags, setting, value, &origin, cause);
	}
}

void request_read(const struct page *page, struct request *ret)
{
	char copy[PAGE_REQUEST_SIZE + 2] = "";

	*ret = (struct request){ .flags = settings_default() };
	memcpy(copy, page->request, PAGE_REQUEST_SIZE);
	for (char *entry = copy, *next; *entry; entry = next) {
		next = entry + strlen(entry) + 1;

		const char *key = strsep(&entry, "=");
		if (entry)
			read_entry(key, entry, ret);
	}
}

struct settings request_no_flags(void)
{
	struct settings flags = settings_default();

	flags.values[SETTING_PRIORITY] = PRIORITY_LOW;
	return flags;
}

bool request_apply(struct settings *settings, const struct settings *flags, uid_t uid,
		   char cause[SETTING_CAUSE_SIZE])
{
	if (!settings_has(settings, SETTING_PRIORITY)) {
		settings->values[SETTING_PRIORITY] = PRIORITY_LOW;
		settings->origins[SETTING_PRIORITY] = (struct origin){ ORIGIN_FLAG, "gpunice run" };
	}
	if (uid != 0)
		return settings_tighten(settings, flags, cause);
	settings_override(settings, flags);
	return true;
}
