/* What the kernel has said of the GPUs in this boot. */
#include "cli/doctor/gather.h"
#include "lib/incident/kernel_log.h"

#include <fcntl.h>
#include <syslog.h>

/* The log of a sick machine can be very long, so only its beginning and its end are read. */
#define MOST_LINES 20000

static const char *skip(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* /dev/kmsg escapes a message's newlines, and NVIDIA repeats its tag after each. */
static void make_one_line(const char *message, char ret[GPU_LOG_LINE_SIZE])
{
	size_t length = 0;

	while (*message && length < GPU_LOG_LINE_SIZE - 1) {
		const char *rest = skip(skip(message, "\n"), "\\x0a");
		const char character = rest > message ? ' ' : *message;

		message = rest > message ? skip(rest, "NVRM:") : message + 1;
		if (character != ' ' || (length > 0 && ret[length - 1] != ' '))
			ret[length++] = character;
	}
	ret[length - (length > 0 && ret[length - 1] == ' ')] = '\0';
}

static void note_message(struct facts *facts, const char *message)
{
	char line[GPU_LOG_LINE_SIZE];

	make_one_line(message, line);
	for (struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++) {
		if (gpu->kfd.is_left_out && kfd_log_refuses(line, chip_of(gpu)))
			snprintf(gpu->refusal, sizeof(gpu->refusal), "%.*s", (int)sizeof(gpu->refusal) - 1,
				 line);
		if (driver_of(gpu)[0])
			gpu_probe_error_note(&gpu->obstacle, line, &gpu->gpu, chip_of(gpu), driver_of(gpu));
	}
}

/* False if there are more. */
static bool read_entries(struct facts *facts, sd_journal *journal)
{
	char message[GPU_LOG_LINE_SIZE];

	for (unsigned i = 0; i < MOST_LINES; i++) {
		if (sd_journal_next(journal) <= 0)
			return true;
		facts->kernel_log_is_readable = true;
		if (kernel_log_read(journal, message))
			note_message(facts, message);
	}
	return false;
}

static void read_journal(struct facts *facts)
{
	__attribute__((cleanup(sd_journal_closep))) sd_journal *journal = NULL;

	if (kernel_log_open(NULL, &journal) < 0 || sd_journal_seek_head(journal) < 0 ||
	    read_entries(facts, journal))
		return;
	if (sd_journal_seek_tail(journal) >= 0 && sd_journal_previous_skip(journal, MOST_LINES) > 0)
		read_entries(facts, journal);
}

static void read_ring_buffer(struct facts *facts)
{
	/* A read that has no room for a whole record fails. */
	char buffer[8192];
	AUTO_FCLOSE FILE *log = fopen("/dev/kmsg", "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	if (!log || fcntl(fileno(log), F_SETFL, O_NONBLOCK) < 0 ||
	    setvbuf(log, buffer, _IOFBF, sizeof(buffer)))
		return;
	for (unsigned i = 0; i < MOST_LINES && getline(&line, &size, log) > 0; i++) {
		char *message = strchr(line, ';');

		if (message && *line != ' ' && LOG_FAC(strtoul(line, NULL, 10)) == LOG_KERN) {
			facts->kernel_log_is_readable = true;
			note_message(facts, message + 1);
		}
	}
}

/* The one line of the log that every user may read. */
static void read_command_line(struct facts *facts)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/cmdline", "re");
	char line[GPU_LOG_LINE_SIZE] = "Kernel command line: ";

	if (file && fgets(line + strlen(line), (int)(sizeof(line) - strlen(line)), file))
		note_message(facts, line);
}

/* Distributions differ in which of the two a user may read, and either can have lost the boot. */
void gather_kernel_log(struct facts *facts)
{
	if (facts->gpu_count == 0)
		return;
	read_journal(facts);
	read_ring_buffer(facts);
	read_command_line(facts);
}
