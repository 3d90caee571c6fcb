#include "kernels/layer/job.h"

#include "kernels/control/handover.h"

#include <stdarg.h>
#include <sys/mman.h>

static _Atomic pid_t joined_pid;

struct page *job_page;
struct page_process *job_process;
unsigned job_forced_slices;

bool job_join(void)
{
	const char *socket_name = secure_getenv(SOCKET_VARIABLE);
	const char *forced_slices = secure_getenv("GPUNICE_FORCE_SLICES");
	uint32_t slot = PAGE_PROCESSES;

	if (!socket_name)
		return false;
	if (forced_slices)
		job_forced_slices = strtoul(forced_slices, NULL, 10);

	/* Cut off from its supervisor, a program still should not freeze the desktop: slice by default. */
	if (handover_receive(socket_name, &job_page, &slot) < 0) {
		job_page = calloc(1, sizeof(*job_page));
		if (!job_page)
			return false;
		page_init(job_page);
	}
	job_process = slot < PAGE_PROCESSES ? &job_page->processes[slot] : &job_page->other_processes;
	joined_pid = getpid();
	return true;
}

void job_rejoin_after_fork(void)
{
	const char *socket_name = secure_getenv(SOCKET_VARIABLE);
	const pid_t pid = getpid();
	struct page *second_view;
	uint32_t slot;

	if (atomic_exchange(&joined_pid, pid) == pid || !socket_name ||
	    handover_receive(socket_name, &second_view, &slot) < 0)
		return;
	munmap(second_view, sizeof(*second_view));
	job_process = slot < PAGE_PROCESSES ? &job_page->processes[slot] : &job_page->other_processes;
}

int64_t job_slice_ns(void)
{
	const int64_t slice_ns = job_page->settings.slice_ns;

	return MAX(slice_ns, 1);
}

bool job_is_supervised(int64_t now_ns)
{
	return now_ns - job_page->settings.heartbeat_ns < HEARTBEAT_STALE_NS;
}

int job_share(int64_t now_ns)
{
	const int share = job_page->settings.share;

	return share > 0 && share < SHARE_FULL && job_is_supervised(now_ns) ? share : SHARE_FULL;
}

void job_warn(const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "gpunice: %s\n", text);
}

void job_report_failure(struct page_kernel *kernel, cl_int error)
{
	if (!atomic_exchange(&kernel->failure_reported, true))
		job_warn("the driver failed a launch of kernel %.*s with %s (%d); its results are not valid",
			 PAGE_NAME_SIZE, kernel->name, opencl_error_name(error), error);
}
