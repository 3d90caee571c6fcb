#include "service/queue/submit_call.h"

#include "lib/queue/spool.h"
#include "lib/text/shell.h"
#include "service/jobs/caller.h"

void submit_call_clear(struct submit_call *request)
{
	fclose_indirect(&request->file);
	free(request->entries);
}

static void append_word(char *text, size_t size, bool is_first, const char *word)
{
	const size_t length = strlen(text);

	if ((size_t)snprintf(text + length, size - length, "%s%s", is_first ? "" : " ", word) >=
	    size - length)
		memcpy(text + size - sizeof("..."), "...", sizeof("..."));
}

static int show_argument(struct submit_call *request, const char *bytes, size_t size)
{
	/* Each argument takes a byte at least, so later ones are not shown. */
	if (request->arguments++ > QUOTED_COMMAND_SIZE)
		return 1;

	AUTO_FREE char *word = strndup(bytes, MIN(size, QUOTED_COMMAND_SIZE));
	AUTO_FREE char *quoted = word ? shell_quote(word) : NULL;
	if (!quoted)
		return -ENOMEM;
	append_word(request->command, sizeof(request->command), request->arguments == 1, word);
	append_word(request->quoted_command, sizeof(request->quoted_command), request->arguments == 1,
		    quoted);
	return 1;
}

static int take_bytes(sd_bus_message *call, struct submit_call *request, const char *key)
{
	const void *bytes = NULL;
	size_t size = 0;
	const int result = sd_bus_message_read_array(call, 'y', &bytes, &size);

	if (result <= 0)
		return result;
	if (size + strlen(key) >= request->room)
		return -E2BIG;
	if (size > 0 && memchr(bytes, '\0', size))
		return -EINVAL;
	request->room -= size + strlen(key) + 1;
	fprintf(request->file, "%s%.*s%c", key, (int)size, size ? (const char *)bytes : "", 0);
	return strcmp(key, ENTRY_ARGUMENT) == 0 ? show_argument(request, size ? bytes : "", size) : 1;
}

static int take_list(sd_bus_message *call, struct submit_call *request, const char *key)
{
	int result = sd_bus_message_enter_container(call, 'a', "ay");

	while (result > 0)
		result = take_bytes(call, request, key);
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

int submit_call_read(sd_bus_message *call, struct submission *submission, struct submit_call *request,
		     sd_bus_error *error)
{
	uint32_t mask = 0;
	int result;

	if (!(request->file = open_memstream(&request->entries, &request->size)))
		return -ENOMEM;
	if ((result = take_list(call, request, ENTRY_ARGUMENT)) < 0 ||
	    (result = take_list(call, request, ENTRY_VARIABLE)) < 0 ||
	    (result = take_bytes(call, request, ENTRY_DIRECTORY)) < 0)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS,
					      result == -E2BIG
						      ? "its arguments and environment take more than 2M"
						      : "a text has a zero byte in it");
	if (request->arguments == 0)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS, "the command is missing");
	if ((result = sd_bus_message_read(call, "u", &mask)) < 0 ||
	    (result = bus_read_settings(call, &submission->settings, error)) < 0 ||
	    (result = sd_bus_message_exit_container(call)) < 0 ||
	    (result = read_options(call, submission, error)) < 0)
		return result;

	fprintf(request->file, ENTRY_UMASK "%o%c", mask & 0777, 0);
	if (submission->time_limit_ns)
		fprintf(request->file, ENTRY_TIME_LIMIT "%" PRId64 "%c", submission->time_limit_ns, 0);
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&submission->settings, i))
			fprintf(request->file, ENTRY_SETTING "%s=%s%c", setting_table[i].key,
				setting_format(i, submission->settings.values[i]).text, 0);
	return fflush(request->file) != 0 || ferror(request->file) ? -ENOMEM : 0;
}
