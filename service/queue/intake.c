#include "service/queue/intake.h"

#include "lib/queue/ticket.h"
#include "service/jobs/caller.h"

#include <errno.h>

void intake_clear(struct intake *intake)
{
	fclose_indirect(&intake->file);
	free(intake->entries);
}

static void show_argument(struct intake *intake, const char *bytes, size_t size)
{
	const size_t length = strlen(intake->command), room = sizeof(intake->command) - length;

	if ((size_t)snprintf(intake->command + length, room, "%s%.*s", intake->arguments++ ? " " : "",
			     (int)size, bytes) >= room)
		memcpy(intake->command + sizeof(intake->command) - sizeof("..."), "...", sizeof("..."));
}

static int take_bytes(sd_bus_message *call, struct intake *intake, const char *key)
{
	const void *bytes = NULL;
	size_t size = 0;
	const int result = sd_bus_message_read_array(call, 'y', &bytes, &size);

	if (result <= 0)
		return result;
	if (size + strlen(key) >= intake->room)
		return -E2BIG;
	if (size > 0 && memchr(bytes, '\0', size))
		return -EINVAL;
	intake->room -= size + strlen(key) + 1;
	fprintf(intake->file, "%s%.*s%c", key, (int)size, size ? (const char *)bytes : "", 0);
	if (strcmp(key, ENTRY_ARGUMENT) == 0)
		show_argument(intake, size ? bytes : "", size);
	return 1;
}

static int take_list(sd_bus_message *call, struct intake *intake, const char *key)
{
	int result = sd_bus_message_enter_container(call, 'a', "ay");

	while (result > 0)
		result = take_bytes(call, intake, key);
	return result < 0 ? result : sd_bus_message_exit_container(call);
}

static int read_options(sd_bus_message *call, struct submission *submission, sd_bus_error *error)
{
	const char *key, *value, *cause;
	int result = sd_bus_message_enter_container(call, 'a', "{ss}");
	int64_t option;

	while (result > 0 && (result = sd_bus_message_read(call, "{ss}", &key, &value)) > 0) {
		if (!parse_name(key, submit_option_keys, SUBMIT_OPTION_COUNT, &option) ||
		    submission->options[option])
			return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS,
						      "a key is no option, or is repeated");
		if ((cause = submission_set(submission, option, value)))
			return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS, "the value of %s %s",
						 submit_option_keys[option], cause);
	}
	return result;
}

int intake_read(sd_bus_message *call, struct submission *submission, struct intake *intake,
		sd_bus_error *error)
{
	uint32_t mask = 0;
	int result;

	if (!(intake->file = open_memstream(&intake->entries, &intake->size)))
		return -ENOMEM;
	if ((result = take_list(call, intake, ENTRY_ARGUMENT)) < 0 ||
	    (result = take_list(call, intake, ENTRY_VARIABLE)) < 0 ||
	    (result = take_bytes(call, intake, ENTRY_DIRECTORY)) < 0)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS,
					      result == -E2BIG
						      ? "its arguments and environment take more than 2M"
						      : "a text has a zero byte in it");
	if (intake->arguments == 0)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS, "the command is missing");
	if ((result = sd_bus_message_read(call, "u", &mask)) < 0 ||
	    (result = bus_read_settings(call, &submission->settings, error)) < 0 ||
	    (result = sd_bus_message_exit_container(call)) < 0 ||
	    (result = read_options(call, submission, error)) < 0)
		return result;

	fprintf(intake->file, ENTRY_UMASK "%o%c", mask & 0777, 0);
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&submission->settings, i))
			fprintf(intake->file, ENTRY_SETTING "%s=%s%c", setting_table[i].key,
				setting_format(i, submission->settings.values[i]).text, 0);
	return fflush(intake->file) != 0 || ferror(intake->file) ? -ENOMEM : 0;
}
