#include "cli/tune/app_config.h"

#include "base/base.h"
#include "lib/text/message.h"

#include <fcntl.h>

#define INIT_DATA_BYTES (1 << 20)

/* The client writes each of these elements on one line, and as it would read it back. */
static bool read_element(const char *text, const char *start_tag, char *ret, size_t size)
{
	const char *start = strstr(text, start_tag);
	const char *value = start ? start + strlen(start_tag) : "";
	const size_t length = strcspn(value, "<\n");

	snprintf(ret, size, "%.*s", (int)length, value);
	return length > 0 && length < size;
}

bool boinc_app_read(const char *task_directory, struct boinc_app *ret)
{
	AUTO_CLOSE const int directory = open(task_directory, O_PATH | O_CLOEXEC);
	/* The task owns the directory, and root may be reading. */
	AUTO_CLOSE const int fd =
		openat(directory, "init_data.xml", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *text = calloc(1, INIT_DATA_BYTES + 1);

	return fd >= 0 && text && read(fd, text, INIT_DATA_BYTES) > 0 &&
	       read_element(text, "<app_name>", ret->name, sizeof(ret->name)) &&
	       read_element(text, "<project_dir>", ret->project_directory, sizeof(ret->project_directory));
}

void app_config_print(FILE *out, const char *app_name, unsigned tasks_per_gpu, double cores_per_task)
{
	AUTO_FREE char *name = printable(app_name);
	/* Rounded down, or the last task would not fit. */
	const unsigned thousandths = 1000 / tasks_per_gpu;

	/* The client ignores both values if one of them is 0. */
	fprintf(out,
		"<app_config>\n"
		"  <app>\n"
		"    <name>%s</name>\n"
		"    <gpu_versions>\n"
		"      <gpu_usage>%g</gpu_usage>\n"
		"      <cpu_usage>%.2f</cpu_usage>\n"
		"    </gpu_versions>\n"
		"  </app>\n"
		"</app_config>\n",
		name ?: "", thousandths / 1000.0, MAX(cores_per_task, 0.01));
}
