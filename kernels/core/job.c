#include "kernels/core/job.h"

#include "base/streams.h"
#include "kernels/control/handover.h"
#include "kernels/control/user_config.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>

/* Long enough for the desktop to stutter, and for a hiccup of the machine not to be the cause. */
#define NOTICEABLE_NS (100 * NS_PER_MS)
#define BEYOND_A_HICCUP_NS (2 * NS_PER_S)
#define LONGER_THAN_A_COMPILE_NS (10 * NS_PER_S)

static _Atomic bool needs_own_slot;
static _Atomic unsigned joined_apis;
static bool has_stderr; /* if not, descriptor 2 may by now be a file of the program's */

pthread_mutex_t core_lock = PTHREAD_MUTEX_INITIALIZER;
struct page *job_page;
struct page_process *job_process;
unsigned job_forced_slices;
bool job_sliceable;

/* Cut off from its supervisor, a program still should not freeze the desktop: slice by default. */
static bool make_private_page(void)
{
	const char *supervisor = secure_getenv(SOCKET_VARIABLE);

	if (!supervisor)
		return false;
	job_page = calloc(1, sizeof(*job_page));
	if (job_page)
		page_init(job_page);
	job_warn(
		"process %d cannot reach gpunice run, so it is sliced but not limited; %s", getpid(),
		*supervisor == '/'
			? "start the container anew under gpunice run, under SELinux with --security-opt label=disable"
			: "let a sandbox without network access read $XDG_RUNTIME_DIR/gpunice, and keep that variable");
	return job_page;
}

static bool is_protect_on(void)
{
	return !secure_getenv(SOCKET_VARIABLE) && strcmp(secure_getenv(PROTECT_VARIABLE) ?: "", "0") != 0 &&
	       user_config_exists(PROTECT_FILE);
}

/* For gpunice protect with no service. It is a file, so that top and a later service find it. */
static bool make_own_page(void)
{
	const unsigned filled = streams_fill();
	const int fd = handover_create_page("gpunice", &job_page);

	streams_vacate(filled);
	if (fd >= 0)
		page_copy_limits(&job_page->settings, &job_page->without_service);
	return fd >= 0;
}

/* Asks gpunice run, or else the service. Returns a descriptor of the page. */
static int ask_for_page(struct page **ret_page, uint32_t *ret_slot)
{
	const char *supervisor = secure_getenv(SOCKET_VARIABLE);
	const char *socket_name = supervisor ?: handover_service_socket();
	const bool has_limits = supervisor || secure_getenv(SHARE_VARIABLE);

	if (!*socket_name)
		return -ENOENT;
	const unsigned filled = streams_fill();
	const int fd = handover_receive(socket_name, has_limits ? JOB_PATIENCE_NS : SERVICE_PATIENCE_NS,
					ret_page, ret_slot);
	streams_vacate(filled);
	return fd;
}

/* What a program builds or allocates before its rules are known would escape them. */
static void await_own_rules(void)
{
	const _Atomic int64_t *until_ns = &job_page->settings.rules_due_until_ns;
	const int64_t latest_ns = now_ns() + OWN_RULES_PATIENCE_NS; /* a container may have another clock */

	if (*until_ns && user_config_exists(OWN_RULES_FILE))
		while (now_ns() < MIN(*until_ns, latest_ns))
			sleep_ns(NS_PER_MS);
}

static void take_slot(uint32_t slot)
{
	job_process = slot < PAGE_PROCESSES ? &job_page->processes[slot] : &job_page->other_processes;
	job_page->joined_unsliceable += !job_sliceable;
	job_page->joined++;
}

static void note_fork(void)
{
	needs_own_slot = true;
}

static void join(void)
{
	const char *forced_slices = secure_getenv("GPUNICE_FORCE_SLICES");
	const bool protects = is_protect_on();
	uint32_t slot = PAGE_PROCESSES;

	has_stderr = fcntl(STDERR_FILENO, F_GETFD) >= 0;
	/* The descriptor stays open, for a service that starts later to find. */
	if (ask_for_page(&job_page, &slot) < 0 && !make_private_page() && !(protects && make_own_page()))
		return;
	await_own_rules();
	if (protects)
		atomic_compare_exchange_strong(&job_page->protection, &(int32_t){ PROTECTION_OFF },
					       PROTECTION_ON);
	job_sliceable = job_page->settings.sliceable || job_page->protection == PROTECTION_ON;
	if (forced_slices && job_sliceable)
		job_forced_slices = leading_number(forced_slices);
	take_slot(slot);
	pthread_atfork(NULL, NULL, note_fork);
}

static bool has_page(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, join);
	return job_process;
}

bool job_join(enum api api)
{
	if (!has_page())
		return false;
	joined_apis |= 1U << api;
	job_page->apis |= 1U << api;
	return true;
}

bool job_join_if_limited(enum api api)
{
	return has_page() && (job_sliceable || job_is_managed()) && job_join(api);
}

bool job_has_joined(enum api api)
{
	return joined_apis >> api & 1;
}

void job_rejoin_after_fork(void)
{
	struct page *second_view;
	uint32_t slot;
	AUTO_CLOSE const int fd =
		atomic_exchange(&needs_own_slot, false) ? ask_for_page(&second_view, &slot) : -1;

	if (fd < 0)
		return;
	munmap(second_view, sizeof(*second_view));
	take_slot(slot);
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

bool job_is_paused(int64_t now_ns)
{
	return now_ns < job_page->settings.paused_until_ns || now_ns < job_page->settings.held_until_ns;
}

bool job_is_managed(void)
{
	return page_is_managed(job_page);
}

void job_warn(const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || (unsigned char)*c > '~')
			*c = '?';
	if (has_stderr)
		dprintf(STDERR_FILENO, "gpunice: %s\n", text);
}

void job_report_failure(struct page_kernel *kernel, const char *error_name, int error)
{
	if (job_is_managed() && !atomic_exchange(&kernel->failure_reported, true))
		job_warn("the driver failed %s%.*s with %s (%d); its results are not valid",
			 kernel->is_transfer ? "a transfer " : "a launch of kernel ", PAGE_NAME_SIZE,
			 kernel->name, error_name, error);
}

void job_note_whole_launch(struct page_kernel *kernel, enum verdict verdict, int64_t took_ns, bool is_sure)
{
	const bool was_expected = verdict != WHOLE_SHORT;

	if (!is_sure && took_ns < LONGER_THAN_A_COMPILE_NS)
		return;
	counter_raise_to(&kernel->longest_whole_ns, took_ns);
	if (job_sliceable &&
	    took_ns >
		    MAX(was_expected ? NOTICEABLE_NS : BEYOND_A_HICCUP_NS, 4 * job_page->settings.slice_ns) &&
	    !atomic_exchange(&kernel->length_reported, true))
		job_warn("%s%.*s ran whole for %.0f ms, which can stall the desktop: %s",
			 kernel->is_transfer ? "" : "kernel ", PAGE_NAME_SIZE, kernel->name,
			 (double)took_ns / NS_PER_MS,
			 was_expected ? verdict_text(verdict) : "it had been short until then");
}
