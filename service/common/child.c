#include "service/common/child.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

bool child_compute(int (*function)(void *data), void *data, size_t size)
{
	struct shared {
		bool succeeded;
		max_align_t data[];
	} *shared =
		mmap(NULL, sizeof(*shared) + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return false;
	memcpy(shared->data, data, size);
	fflush(NULL);
	const pid_t pid = fork();
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		shared->succeeded = function(shared->data) == 0;
		_exit(0);
	}
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));

	const bool succeeded = shared->succeeded;
	if (succeeded)
		memcpy(data, shared->data, size);
	munmap(shared, sizeof(*shared) + size);
	return succeeded;
}
