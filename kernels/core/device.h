/* A device, as one front end sees it. Those of all APIs that have one key have one share and one pacer. */
#pragma once

#include "kernels/core/admission.h"
#include "kernels/core/job.h"
#include "kernels/core/spans.h"

#define UUID_SIZE 16

struct core_device {
	/* From the front end. */
	uint64_t key;
	unsigned index;			/* in its API's list */
	char address[PCI_ADDRESS_SIZE]; /* as on the page */
	char name[PAGE_NAME_SIZE];
	bool is_cpu;
	int64_t untimed_ns; /* that each submission takes of the device outside its timestamps */
	bool tells_running; /* work is PIECE_RUNNING from when it has been compiled until it ends */

	struct page_device *_Atomic counters; /* from device_attach() on */
	_Atomic bool has_timestamps;	      /* its times have been seen to make sense */
	int64_t backlog_ns;		      /* ungated work not yet seen to finish; under core_lock */
	int64_t direct_until_ns;	      /* when that should be over; likewise */
	struct spans recent;		      /* the worker's */
};

/* What every process and API knows the device by: its address, or else its UUID and name. */
uint64_t device_key(const struct core_device *device, const uint8_t uuid[UUID_SIZE]);

/* Gives it an entry on the page. Call it once the program uses the device. */
void device_attach(struct core_device *device);

int64_t device_slice_ns(const struct core_device *device);

/* What the job and the device have to say on a launch; the front end adds the rest. Needs core_lock. */
struct admission_facts device_facts(const struct core_device *device, int64_t now_ns);

/* For a launch that goes straight to the driver, and so takes no turn. Needs core_lock. */
void device_note_direct(struct core_device *device, const struct admission_facts *facts, int64_t now_ns);
