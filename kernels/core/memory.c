#include "kernels/core/memory.h"

#define MIB (1 << 20)

uint64_t memory_cap(void)
{
	const int64_t cap = job_page->settings.memory_max_bytes;

	return cap > 0 ? (uint64_t)cap : UINT64_MAX;
}

static bool refuse(uint64_t bytes)
{
	if (job_page->refused_allocations++ == 0)
		job_warn("an allocation of %" PRIu64 " byte%s was refused: the job holds %.1f MiB, and "
			 "GPUMemoryMax= (--gpu-memory-max) allows %.1f MiB",
			 bytes, bytes == 1 ? "" : "s", (double)job_page->memory_bytes / MIB,
			 (double)job_page->settings.memory_max_bytes / MIB);
	return false;
}

bool memory_charge(uint64_t bytes)
{
	const uint64_t cap = memory_cap();

	if (bytes > cap)
		return refuse(bytes);
	job_rejoin_after_fork();
	job_process->memory_bytes += (int64_t)bytes;
	if (atomic_fetch_add(&job_page->memory_bytes, (int64_t)bytes) + bytes <= cap || bytes == 0)
		return true;
	memory_refund(bytes);
	return refuse(bytes);
}

void memory_note_peak(void)
{
	counter_raise_to(&job_page->peak_memory_bytes, job_page->memory_bytes);
}

void memory_refund(uint64_t bytes)
{
	job_process->memory_bytes -= (int64_t)bytes;
	job_page->memory_bytes -= (int64_t)bytes;
}
