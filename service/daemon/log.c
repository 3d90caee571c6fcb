#include "service/daemon/log.h"

#include "kernels/common/base.h"
#include "service/common/message.h"

#include <stdarg.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

void log_event(int level, const char *event, struct log_subject subject, const char *format, ...)
{
	const struct process *process = subject.process;
	char text[2048], fields[3][512] = { "" };
	const int start =
		process ? snprintf(text, sizeof(text), "%s (pid %d) ", process->name, process->pid) : 0;
	size_t count = 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + start, sizeof(text) - start, format, arguments);
	va_end(arguments);
	if (!getenv("JOURNAL_STREAM")) {
		say("%s", text);
		return;
	}

	AUTO_FREE char *message = printable(text);
	AUTO_FREE char *name = process ? printable(process->name) : NULL;
	if (name) {
		snprintf(fields[count++], sizeof(*fields), "GPUNICE_PID=%d", process->pid);
		snprintf(fields[count++], sizeof(*fields), "GPUNICE_PROCESS=%s", name);
	}
	if (subject.gpu)
		snprintf(fields[count++], sizeof(*fields), "GPUNICE_GPU=%s", subject.gpu);
	/* The first NULL ends the list. */
	sd_journal_send("MESSAGE=%s", message ?: event, "PRIORITY=%d", level, "GPUNICE_EVENT=%s", event,
			count > 0 ? "%s" : NULL, fields[0], count > 1 ? "%s" : NULL, fields[1],
			count > 2 ? "%s" : NULL, fields[2], NULL);
}
