#include "service/jobs/log.h"

#include "base/base.h"
#include "lib/text/message.h"

#include <stdarg.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#define FIELDS_MAX 40

struct entry {
	struct iovec fields[FIELDS_MAX];
	int count;
};

__attribute__((format(printf, 2, 3))) static void add_field(struct entry *entry, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	const int length = entry->count < FIELDS_MAX ? vasprintf(&text, format, arguments) : -1;
	va_end(arguments);
	if (length >= 0)
		entry->fields[entry->count++] = (struct iovec){ text, length };
}

static void add_printable(struct entry *entry, const char *start, const char *text)
{
	AUTO_FREE char *shown = text ? printable(text) : NULL;

	if (shown)
		add_field(entry, "%s%s", start, shown);
}

static void send_entry(int level, const char *event, const struct log_subject *subject, const char *text)
{
	AUTO_FREE char *message = printable(text);
	struct entry entry = { 0 };

	add_field(&entry, "MESSAGE=%s%s%s", message ?: event, subject->rule ? "\n" : "", subject->rule ?: "");
	add_field(&entry, "PRIORITY=%d", level);
	add_field(&entry, "GPUNICE_EVENT=%s", event);
	if (subject->process) {
		add_field(&entry, "GPUNICE_PID=%d", subject->process->pid);
		add_printable(&entry, "GPUNICE_PROCESS=", subject->process->name);
	}
	if (subject->rule)
		add_field(&entry, "GPUNICE_RULE=%s", subject->rule);
	add_printable(&entry, "GPUNICE_GPU=", subject->gpu);
	add_printable(&entry, "MESSAGE_ID=", subject->message_id);
	for (const char *const *field = subject->fields; field && *field; field++)
		add_printable(&entry, "", *field);
	sd_journal_sendv(entry.fields, entry.count);
	while (entry.count > 0)
		free(entry.fields[--entry.count].iov_base);
}

void log_event(int level, const char *event, struct log_subject subject, const char *format, ...)
{
	const struct process *process = subject.process;
	char text[2048];
	const int start =
		process ? snprintf(text, sizeof(text), "%s (pid %d) ", process->name, process->pid) : 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + start, sizeof(text) - start, format, arguments);
	va_end(arguments);
	if (getenv("JOURNAL_STREAM"))
		send_entry(level, event, &subject, text);
	else
		say("%s", text);
}
