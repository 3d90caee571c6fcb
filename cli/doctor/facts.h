/* What gpunice doctor finds on the machine. gather*.c fill it in, and judge*.c only read it. */
#pragma once

#include "cli/run/inventory.h"
#include "drm/backend.h"
#include "drm/compute.h"
#include "drm/generation.h"
#include "drm/probe_error.h"
#include "kernels/control/page.h"
#include "lib/incident/incident.h"
#include "lib/incident/log_suspects.h"
#include "lib/policy/policy.h"
#include "lib/process/child.h"
#include "lib/text/json.h"

#define LAYER_LIST_FILE "/etc/OpenCL/layers/gpunice.lay"
#define RECENT_DAYS 7
/* A kernel has to be compiled first, so it gets this many times as long as a listing. */
#define KERNEL_TIMEOUT_FACTOR 4

struct node_facts {
	char path[32]; /* empty: the GPU has no such node */
	int error;     /* the errno that opening it would give */
	char group[64];
	bool group_may_use;
	bool user_is_listed; /* in that group, which counts from the next login */
};

struct gpu_facts {
	struct gpu gpu;
	struct pci_path path;
	char model[128]; /* may be empty */
	bool is_asleep;	 /* and is to be left so */
	bool drives_display;
	struct node_facts render_node, own_node;
	bool lacks_second_node; /* see struct gpu_compute */
	bool module_is_loaded;
	bool runtime_is_elsewhere; /* the vendor's is installed, but a variable keeps the loader from it */
	char module_version[32];   /* may be empty */
	struct gpu_probe_error obstacle;
	const char *missing_modeset_option;
	const char *hider; /* a variable that is set and may hide it */

	struct kfd_state kfd;
	char refusal[256]; /* the kernel's line, if it refused such a GPU for want of atomics */

	struct timeout_range {
		bool is_known;
		int64_t least_ns, most_ns; /* over the engines */
	} timeouts[GPU_TIMEOUT_COUNT];
	struct gpu_hang_parameters hang_parameters;
};

/* One launch of a tiny kernel. */
struct attempt {
	struct child_result result; /* returns the API's error; CHILD_NOT_STARTED if it was not made */
	uint64_t checksum;
	bool layer_joined;
	uint64_t slices;
	enum verdict verdict; /* VERDICT_COUNT: the layer did not see the launch */
};

/* An OpenCL runtime, or all of another API, which has only a name for a file. */
struct runtime_facts {
	enum api api;
	char file[PATH_MAX]; /* the .icd file, or the library if the environment names that */
	char library[PATH_MAX];
	char name[2 * NAME_MAX + 2]; /* as drm/compute.h wants it */
	int read_error;
	const struct gpu_facts *spared; /* it was not loaded, as it would have woken this one */

	struct child_result result;
	struct listing {
		struct inventory inventory;
		char load_error[512];
		char version[32]; /* the end of its library's real name, if it has no device */
		bool has_layer;	  /* with the environment as it is */
	} listing;
	struct attempt plain[DEVICES_MAX], sliced[DEVICES_MAX];
};

enum service_state {
	SERVICE_NO_BUS,
	SERVICE_NOT_INSTALLED,
	SERVICE_STOPPED,
	SERVICE_FAILED,
	SERVICE_LATE,
	SERVICE_SILENT,
	SERVICE_RUNNING,
};

struct facts {
	bool may_wake;
	bool is_root;
	char user[64];
	bool kernel_log_is_readable;
	bool is_wsl;
	int64_t timeout_ns; /* for a listing */

	size_t gpu_count;
	struct gpu_facts *gpus;

	char vendors[PATH_MAX];	      /* where the loader looks for runtimes */
	const char *vendors_variable; /* that chose it, or NULL */
	const char *rusticl_enable;   /* that variable's value, or NULL */
	size_t runtime_count;
	struct runtime_facts *runtimes;
	struct runtime_facts other_apis[API_COUNT];

	char *layer_path; /* NULL: not found */
	bool layer_is_installed, layer_is_in_environment;
	const char *sandboxes[3]; /* the commands for containers and Flatpak that are installed, or NULL */
	struct {
		char *driver; /* NULL: none */
		bool has_links, is_in_environment, has_hip_node;
	} cuda;

	enum service_state service;
	char service_error[256];
	json_object *description; /* the service's */
	int configuration_result;
	struct policy_error configuration_error;
	bool has_cgroup2, has_dmem;

	int incidents_result; /* negative errno */
	unsigned incident_count;
	struct incident last_incident;
	struct log_suspects suspects;
};

/* All zeros for a GPU that is not on PCI. */
static inline const struct pci_device *chip_of(const struct gpu_facts *gpu)
{
	return &gpu->path.devices[MAX(gpu->path.count, 1) - 1];
}

/* Its own, or the one that it should have. May be empty. */
static inline const char *driver_of(const struct gpu_facts *gpu)
{
	if (gpu->gpu.driver[0])
		return gpu->gpu.driver;
	return gpu_generation_of(chip_of(gpu))->driver ?: gpu_usual_driver(chip_of(gpu)->vendor) ?: "";
}

static inline int64_t service_timeout_ns(const struct facts *facts)
{
	return MAX(facts->timeout_ns / 2, 5 * NS_PER_S);
}

static inline bool is_sleeping_gpu(const struct facts *facts, const struct inventory_entry *device)
{
	for (size_t i = 0; i < facts->gpu_count; i++)
		if (facts->gpus[i].is_asleep && strcmp(facts->gpus[i].gpu.name, device->pci_address) == 0)
			return true;
	return false;
}

static inline bool attempt_succeeded(const struct attempt *attempt)
{
	return attempt->result.end == CHILD_RETURNED && attempt->result.returned == CL_SUCCESS;
}
