/* A task that takes turns on the GPU and off it, and adds a byte to a file for each turn. */
#include "kernels/workload/workload.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#define GROUPS 256

static volatile sig_atomic_t stopping;

/* The engine model stops for good if a process dies with work queued. */
static void stop(int signal)
{
	(void)signal;
	stopping = true;
}

static void do_nothing(void)
{
}

/* BOINC's own library, which needs no headers for so little. */
static void *boinc_function(const char *name)
{
	void *api = dlopen("libboinc.so.7", RTLD_LAZY | RTLD_GLOBAL) ? dlopen("libboinc_api.so.7", RTLD_LAZY)
								     : NULL;
	void *function = api ? dlsym(api, name) : NULL;

	if (!function)
		errx(EXIT_FAILURE, "%s", dlerror());
	return function;
}

int main(int argc, char **argv)
{
	void (*begin_turn)(void) = do_nothing, (*end_turn)(void) = do_nothing;
	struct workload workload;

	if (argc < 4)
		errx(2, "Usage: cycler ROUNDS IDLE_MILLISECONDS FILE [boinc]");
	AUTO_CLOSE const int fd = open(argv[3], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	const int64_t idle_ns = strtoll(argv[2], NULL, 10) * NS_PER_MS;

	if (argc > 4 && strcmp(argv[4], "boinc") == 0) {
		if (((int (*)(void))boinc_function("boinc_init"))() != 0)
			errx(EXIT_FAILURE, "boinc_init has failed");
		/* As in a real GPU task, a suspend or a quit then has to wait for the kernel. */
		begin_turn = boinc_function("boinc_begin_critical_section");
		end_turn = boinc_function("boinc_end_critical_section");
	} else {
		signal(SIGTERM, stop);
	}
	if (workload_open(&workload, 0) || workload_set_rounds(&workload, strtoul(argv[1], NULL, 10)))
		errx(EXIT_FAILURE, "cannot build the kernel");
	while (!stopping) {
		begin_turn();
		if (workload_run(&workload, GROUPS, NULL) || write(fd, ".", 1) != 1)
			errx(EXIT_FAILURE, "a turn has failed");
		end_turn();

		/* BOINC's timer signal cuts a sleep short. */
		for (const int64_t end_ns = now_ns() + idle_ns; now_ns() < end_ns;)
			sleep_ns(end_ns - now_ns());
	}
	workload_close(&workload);
	return EXIT_SUCCESS;
}
