/*
 * The control page: memory that a job's processes share with their supervisor. Settings go one way
 * and counters the other. The job can write all of it, so a supervisor trusts nothing that it reads.
 */
#pragma once

#include "base/base.h"

/* Raise this with any change of layout; the core refuses a page of another version. */
#define PAGE_VERSION 6
#define PAGE_PROCESSES 256
#define PAGE_KERNELS 512
#define PAGE_NAME_SIZE 128
#define PAGE_REQUEST_SIZE 8192

#define SHARE_FULL 10000 /* shares are in hundredths of a percent */
#define DEFAULT_SLICE_NS (4 * NS_PER_MS)
#define ALL_DEVICES (-1)

/* A job goes on unthrottled once the heartbeat is older than HEARTBEAT_STALE_NS. */
#define HEARTBEAT_NS (100 * NS_PER_MS)
#define HEARTBEAT_STALE_NS (700 * NS_PER_MS)

enum api {
	API_OPENCL,
	API_VULKAN,
	API_CUDA,
	API_HIP,
	API_COUNT,
};

/* What became of a launch: it was sliced, or else why it ran whole. */
enum verdict {
	VERDICT_SLICED,
	WHOLE_SHORT,
	WHOLE_ONE_WAVE,
	WHOLE_GROUPS_MAY_WAIT,
	WHOLE_GEOMETRY,
	WHOLE_LOCAL_SIZE,
	WHOLE_FOREIGN_PROGRAM,
	WHOLE_REDEFINES_IDS,
	WHOLE_READS_IDS,
	WHOLE_UNREAD_INCLUDE,
	WHOLE_DEVICE_ENQUEUE,
	WHOLE_RUNTIME_CHECK,
	WHOLE_PROGRAM_VARIABLES,
	WHOLE_INDIVISIBLE,
	WHOLE_HIDDEN_ARGUMENTS,
	WHOLE_SEVERAL_DEVICES,
	WHOLE_QUEUE_BUSY,
	WHOLE_IN_CALLBACK,
	WHOLE_REFUSED,
	WHOLE_INDIRECT,
	WHOLE_SECONDARY,
	WHOLE_DRAWS,
	WHOLE_QUERY,
	WHOLE_UNKNOWN_COMMAND,
	WHOLE_GROUP_COUNT,
	WHOLE_NEVER_CUT,
	VERDICT_COUNT,
};

/* Why a job is being ended. */
enum ending {
	ENDING_NONE,
	ENDING_HANG_TIMEOUT,
	ENDING_STUCK,
};

/* The queues that get the runtime's hint for a low priority. */
enum low_queues {
	LOW_QUEUES_NONE,
	LOW_QUEUES_SLICES, /* the layer's own, which never carry a long kernel */
	LOW_QUEUES_ALL,
};

/* What gpunice protect does to a job. The job turns it on; the job or the service may exempt it for good. */
enum protection {
	PROTECTION_OFF,
	PROTECTION_ON,
	PROTECTION_EXEMPT,
};

/* What has decided a slice's length. */
enum slice_source {
	SLICE_FIXED,
	SLICE_STATED,
	SLICE_MODE,
	SLICE_MONITOR,
	SLICE_ASSUMED,
	SLICE_NO_DISPLAY,
	SLICE_AWAY,
	SLICE_SHORTENED,
	SLICE_SOURCE_COUNT,
};

struct page_settings {
	_Atomic int64_t heartbeat_ns;
	_Atomic int64_t slice_ns;
	_Atomic uint32_t slice_source, refresh_hz; /* behind it, for reports */
	_Atomic int64_t hang_timeout_ns;	   /* 0: none */
	_Atomic int64_t memory_max_bytes;	   /* 0: none */
	_Atomic int32_t share;
	_Atomic int32_t device; /* an index into struct device_list, or ALL_DEVICES */

	/* A pause is a lease, so that it ends by itself when whoever asked for it is gone. */
	_Atomic int64_t paused_until_ns;
	_Atomic int64_t held_until_ns;	    /* likewise, a hold by gpunice tune */
	_Atomic int64_t watched_until_ns;   /* likewise, the service's watch for resets */
	_Atomic int64_t rules_due_until_ns; /* likewise, its reading of the user's own rules */
	_Atomic int32_t
		frozen; /* during the pause the job's threads may not run, so it cannot report progress */
	_Atomic int32_t managed;    /* 0: launches go straight to the driver */
	_Atomic int32_t low_queues; /* enum low_queues */
	_Atomic int32_t turn_table; /* the service's, or 0; see turn_table.h */
	_Atomic int32_t sliceable;  /* read as a process joins, since programs have to be built for it */
};

struct page_device {
	_Atomic uint64_t key; /* what the device is known by in every process; 0: the entry is free */
	/* These three are from the process that used it first. */
	_Atomic uint32_t index;		/* in its API's list of devices */
	char address[PCI_ADDRESS_SIZE]; /* its PCI address, "cpu", or empty if unknown */
	char name[PAGE_NAME_SIZE];
	_Atomic int64_t slice_ns; /* from the supervisor; 0: as in the settings */
	_Atomic uint32_t slice_source, refresh_hz;
	_Atomic int64_t paid_until_ns; /* see share.h */
	_Atomic int64_t busy_ns;
	_Atomic int64_t direct_queue_ns; /* the recent mean of queued work that has taken no turn */
	_Atomic int64_t first_start_ns, last_end_ns;
	/* Work-items, which stay the same however launches are cut or held. Counted while managed. */
	_Atomic uint64_t finished_items;
};

struct page_process {
	_Atomic int32_t pid; /* written by whoever hands out the entries, for the service to find them */
	_Atomic int64_t memory_bytes;
	/* The work that has been on a device for longest. 0 while there is none. */
	_Atomic int64_t running_since_ns;
	char running_kernel[PAGE_NAME_SIZE];
	char running_device[PCI_ADDRESS_SIZE]; /* as a page_device's address */
};

struct page_kernel {
	_Atomic uint64_t name_hash; /* 0: the entry is free */
	char name[PAGE_NAME_SIZE];
	_Atomic uint64_t launches[VERDICT_COUNT];
	_Atomic int64_t busy_ns, longest_whole_ns;
	_Atomic uint8_t is_transfer; /* it stands for a kind of fill, copy or migration */
	_Atomic uint8_t failure_reported, length_reported;
};

struct page {
	uint32_t version;
	_Atomic uint32_t joined; /* how many processes have started on this page */
	_Atomic uint32_t apis;	 /* a bit for each enum api whose front end has joined */
	_Atomic uint32_t joined_unsliceable;
	/* Set by gpunice run or the service, whichever decides it first, for the other to report. */
	_Atomic int32_t ending;
	_Atomic uint32_t ending_slot;
	_Atomic int32_t protection; /* enum protection */
	struct page_settings settings;
	struct page_settings without_service; /* what the service puts back when it stops */
	_Atomic int64_t memory_bytes, peak_memory_bytes;
	_Atomic uint32_t refused_allocations;
	_Atomic uint64_t slices;
	_Atomic int64_t longest_slice_ns;
	struct page_device devices[DEVICES_MAX];
	struct page_process processes[PAGE_PROCESSES];
	struct page_process other_processes;
	char request[PAGE_REQUEST_SIZE]; /* from gpunice run to the service; the layer ignores it */
	struct page_kernel other_kernels;
	struct page_kernel kernels[PAGE_KERNELS]; /* last, as a limit on file size may cut it short */
};

void page_init(struct page *page);

static inline bool page_is_managed(const struct page *page)
{
	return page->settings.managed || page->protection == PROTECTION_ON;
}

/* Copies all that may change while a job runs, but for the heartbeat. */
void page_copy_limits(struct page_settings *to, const struct page_settings *from);

/* Forgets what the job owes on each device. A debt that was run up at one share is wrong at another. */
void page_forgive_debts(struct page *page, int64_t now_ns);

/* The job's finished work on all devices. */
uint64_t page_finished_items(const struct page *page);

/* Finds or claims the entry for a device. Once the table is full, devices share its last entry. */
struct page_device *page_device(struct page *page, uint64_t key, unsigned index, const char *address,
				const char *name);

/* Finds or claims the entry for a kernel name; other_kernels once the table is full. */
struct page_kernel *page_kernel(struct page *page, const char *name);

/* Frees the entry of a process that is gone, and gives its memory back to the job. */
void page_forget_process(struct page *page, unsigned slot);

void counter_raise_to(_Atomic int64_t *counter, int64_t value);

/* Completes the sentence "it ran whole because ...". */
const char *verdict_text(enum verdict verdict);
