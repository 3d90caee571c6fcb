#include "cli/demo/trial.h"

#include "kernels/control/handover.h"
#include "lib/process/child.h"
#include "lib/text/message.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The job reads its orders and writes its results on a socket that is its standard input. */
struct orders {
	unsigned device;
	cl_uint rounds;
	int64_t length_ns;
};

struct results {
	double launches_per_s;
	uint64_t checksum;
};

static int complain(const char *who, cl_int error)
{
	if (error)
		say("%s failed with %s (%d)", who, opencl_error_name(error), error);
	return error != CL_SUCCESS;
}

static bool send_all(int fd, const void *data, size_t size)
{
	return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool receive_all(int fd, void *data, size_t size)
{
	return recv(fd, data, size, MSG_WAITALL) == (ssize_t)size;
}

int trial_job_main(int argc, char **argv)
{
	struct orders orders;
	struct results results = { 0 };
	struct workload workload;
	char go = 0;

	(void)argc, (void)argv;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!receive_all(STDIN_FILENO, &orders, sizeof(orders)))
		return EXIT_FAILURE;
	/* The first launch is left out, as a runtime may compile during it. */
	cl_int error = workload_open(&workload, orders.device)
		?: workload_set_rounds(&workload, orders.rounds)
		?: workload_run(&workload, workload.groups, NULL);
	if (!error && send_all(STDIN_FILENO, &go, 1) && receive_all(STDIN_FILENO, &go, 1))
		error = workload_keep_busy(&workload, orders.length_ns, &results.launches_per_s)
				?: workload_checksum(&workload, &results.checksum);
	workload_close(&workload);
	return complain("the heavy job", error) || !send_all(STDIN_FILENO, &results, sizeof(results));
}

static int calibrate(void *data)
{
	struct trial *trial = data;
	struct workload workload;
	const cl_int error =
		workload_open(&workload, trial->device)
			?: workload_calibrate(&workload, workload.groups, trial->kernel_ns, &trial->rounds)
			?: workload_calibrate(&workload, frames_pass_groups(&workload), trial->pass_ns, &trial->frames.pass_rounds);

	workload_close(&workload);
	return complain("the heavy job", error);
}

bool trial_calibrate(struct trial *trial)
{
	/* Or the run without gpunice would be sliced too. */
	setenv(PROTECT_VARIABLE, "0", 1);
	return child_compute(calibrate, trial, sizeof(*trial));
}

static _Noreturn void start_job(const struct trial *trial, int socket)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	char *const command[] = { self, TRIAL_JOB_COMMAND, NULL };

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (!self || dup2(socket, STDIN_FILENO) < 0)
		_exit(EXIT_FAILURE);
	if (trial->settings)
		_exit(supervise(&(struct run_job){
			.command = command, .settings = *trial->settings, .device = ALL_DEVICES }));
	execv(self, command);
	_exit(EXIT_FAILURE);
}

static bool probe_beside_job(struct trial *trial, int socket)
{
	const struct orders orders = { trial->device, trial->rounds,
				       trial->frames.wanted * trial->frames.period_ns };
	struct results results;
	struct workload probe;
	char go;
	cl_int error = workload_open(&probe, trial->device)
			       ?: workload_run(&probe, frames_pass_groups(&probe), NULL);
	bool job_ran = !error && send_all(socket, &orders, sizeof(orders)) && receive_all(socket, &go, 1) &&
		       send_all(socket, &go, 1);

	if (job_ran) {
		sleep_ns(trial->frames.period_ns);
		error = frames_measure(&probe, &trial->frames);
		job_ran = receive_all(socket, &results, sizeof(results));
	}
	workload_close(&probe);
	if (complain("the frame probe", error) || !job_ran)
		return false;
	trial->launches_per_s = results.launches_per_s;
	trial->checksum = results.checksum;
	return true;
}

static int run_both(void *data)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) < 0)
		return EXIT_FAILURE;
	const pid_t job = fork();
	if (job == 0) {
		close(sockets[0]);
		start_job(data, sockets[1]);
	}
	close(sockets[1]);
	const bool measured = job > 0 && probe_beside_job(data, sockets[0]);
	close(sockets[0]);
	if (job > 0)
		waitpid(job, NULL, 0);
	return !measured;
}

bool trial_run(struct trial *trial)
{
	if (child_compute(run_both, trial, sizeof(*trial)))
		return true;
	say("the demo could not run %s gpunice", trial->settings ? "with" : "without");
	return false;
}
