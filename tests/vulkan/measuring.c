/* Loads that measure, or that tell what the device looks like. */
#include "kernels/workload/frames.h"
#include "tests/vulkan/load.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

#define TINY_SUBMISSIONS 2000
#define DEVICES_SHOWN 16
#define AGAIN VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
/* lavapipe ends a shader's loops after 65,535 rounds. */
#define CPU_ROUNDS_MAX 65000

static int64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

/* lavapipe compiles inside a shader's first dispatch. */
static void warm_up(struct rig *rig)
{
	const struct options options = rig->options;

	rig->options.rounds = 1;
	rig_run(rig, rig_record_step(rig, 0, 0));
	rig->options = options;
}

static int64_t time_run(const struct rig *rig, VkCommandBuffer commands)
{
	const int64_t start_ns = now_ns();

	rig_run(rig, commands);
	return now_ns() - start_ns;
}

/* The rounds with which a dispatch takes options.milliseconds. */
static void calibrate(struct rig *rig)
{
	const int64_t wanted_ns = rig->options.milliseconds * NS_PER_MS;
	VkPhysicalDeviceProperties properties;
	int64_t took_ns = 0;

	vkGetPhysicalDeviceProperties(rig->physical, &properties);
	const int64_t most =
		properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? CPU_ROUNDS_MAX : INT32_MAX;
	warm_up(rig);
	for (rig->options.rounds = 16;
	     took_ns < MIN(wanted_ns / 2, 40 * NS_PER_MS) && rig->options.rounds < most;) {
		rig->options.rounds *= 2;
		VkCommandBuffer commands = rig_record_step(rig, 0, 0);
		const int64_t first_ns = time_run(rig, commands), second_ns = time_run(rig, commands);
		took_ns = MIN(first_ns, second_ns);
	}
	printf("rounds %" PRId64 "\n", MIN(rig->options.rounds * wanted_ns / MAX(took_ns, 1), most));
}

static void measure(struct rig *rig)
{
	warm_up(rig);
	VkCommandBuffer commands = rig_record_step(rig, 0, 0);
	const int64_t start_ns = now_ns(), start_cpu_ns = cpu_ns();

	for (uint32_t i = 0; i < rig->options.count; i++)
		rig_run(rig, commands);
	const double took_ns = (double)(now_ns() - start_ns);
	printf("seconds %.6f\ncpu-percent %.1f\n", took_ns / NS_PER_S,
	       100 * (double)(cpu_ns() - start_cpu_ns) / took_ns);
}

/* Keeps two submissions queued for options.milliseconds. */
static void keep_busy(struct rig *rig)
{
	VkFence fences[] = { rig->fence, rig_new_fence(rig) };
	VkCommandBuffer commands = rig_record_step(rig, 0, AGAIN);
	const int64_t end_ns = now_ns() + rig->options.milliseconds * NS_PER_MS;

	CHECK(rig_submit(rig, commands, fences[0]));
	for (unsigned turn = 0; now_ns() < end_ns; turn = !turn) {
		CHECK(rig_submit(rig, commands, fences[!turn]));
		CHECK(vkWaitForFences(rig->device, 1, &fences[turn], VK_TRUE, WAIT_FOREVER));
		CHECK(vkResetFences(rig->device, 1, &fences[turn]));
	}
	CHECK(vkQueueWaitIdle(rig->queue));
	vkDestroyFence(rig->device, fences[1], NULL);
}

/* One dispatch for each byte on standard input, whose fence is polled as ggml does if options.count is 1. */
static void on_request(struct rig *rig)
{
	VkCommandBuffer commands = rig_record_step(rig, 0, 0);

	for (unsigned done = 1; getchar() != EOF; done++) {
		CHECK(rig_submit(rig, commands, rig->fence));
		printf("submitted %u\n", done);
		while (rig->options.count == 1 && vkGetFenceStatus(rig->device, rig->fence) == VK_NOT_READY)
			;
		rig_wait(rig);
		printf("done %u\n", done);
	}
}

static void probe_frames(struct rig *rig)
{
	struct frames frames = { .period_ns = NS_PER_S / 60, .count = MIN(rig->options.count, FRAMES_MAX) };

	rig->options.groups = rig->options.rounds = 1;
	VkCommandBuffer commands = rig_record_step(rig, 0, 0);
	rig_run(rig, commands);
	const int64_t start_ns = now_ns();
	for (unsigned frame = 0; frame < frames.count;) {
		sleep_ns(start_ns + frame * frames.period_ns - now_ns());
		const int64_t drawn_ns = now_ns(), ready_ns = drawn_ns + time_run(rig, commands);

		for (; frame < frames.count && start_ns + frame * frames.period_ns <= drawn_ns; frame++)
			frames.wait_ns[frame] = ready_ns - (start_ns + frame * frames.period_ns);
	}
	const struct frame_summary summary = frames_summarise(&frames);
	printf("on-time %.1f\np99-ms %.2f\n", summary.on_time_percent,
	       (double)summary.p99_wait_ns / NS_PER_MS);
}

static void record_and_run(const struct rig *rig, uint32_t turn)
{
	VkCommandBuffer commands = rig_begin(rig, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);

	rig_step(rig, commands, turn);
	rig_finish(rig, commands);
}

/* Times a batch for each byte on standard input, so that two processes can be measured turn by turn. */
static void tiny_submissions(struct rig *rig)
{
	rig->options.groups = rig->options.rounds = 1;
	warm_up(rig);
	while (getchar() != EOF) {
		const int64_t start_ns = now_ns();

		for (uint32_t i = 0; i < TINY_SUBMISSIONS; i++)
			record_and_run(rig, i);
		printf("%" PRId64 "\n", now_ns() - start_ns);
	}
}

static void print_resident_kib(const char *name)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	rig_expect(file && fgets(line, sizeof(line), file), "statm cannot be read");
	printf("%s %ld\n", name,
	       strtol(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024));
}

/* No two submissions have the same constants, and one in a hundred has a grid, a layout and a fence of its
 * own. */
static void watch_memory(struct rig *rig)
{
	for (uint32_t i = 1; i <= rig->options.count; i++) {
		VkCommandBuffer commands = rig_begin(rig, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
		const VkExtent3D grid = { i % 100 ? 1 : 1 + i / 100 % 64, 1, 1 };

		if (i % 100 == 0) {
			vkDestroyPipelineLayout(rig->device, rig->layout, NULL);
			vkDestroyFence(rig->device, rig->fence, NULL);
			rig->layout = rig_new_layout(rig, rig->set_layout);
			rig->fence = rig_new_fence(rig);
		}
		rig_bind(rig, commands, i, grid);
		rig_push(rig, commands, i, grid);
		vkCmdDispatch(commands, grid.width, 1, 1);
		rig_finish(rig, commands);
		if (i == rig->options.count / 10)
			print_resident_kib("early-kib");
	}
	print_resident_kib("late-kib");
}

static void print_heap(const struct rig *rig, uint32_t type)
{
	VkPhysicalDeviceMemoryBudgetPropertiesEXT budget = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT
	};
	VkPhysicalDeviceMemoryProperties2 memory = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2,
		.pNext = rig_has_extension(rig->physical, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME) ? &budget
											       : NULL,
	};
	VkPhysicalDeviceMemoryProperties old;

	vkGetPhysicalDeviceMemoryProperties2(rig->physical, &memory);
	vkGetPhysicalDeviceMemoryProperties(rig->physical, &old);
	const uint32_t heap = old.memoryTypes[type].heapIndex;
	rig_expect(old.memoryHeaps[heap].size == memory.memoryProperties.memoryHeaps[heap].size,
		   "the two calls give different heaps");
	printf("heap-mib %" PRIu64 "\nbudget-mib %" PRIu64 "\nusage-mib %" PRIu64 "\n",
	       old.memoryHeaps[heap].size >> 20, budget.heapBudget[heap] >> 20, budget.heapUsage[heap] >> 20);
}

/* Allocates options.mib up to options.count times, frees it all, and does so again. */
static void allocate(struct rig *rig)
{
	const VkMemoryAllocateInfo info = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.allocationSize = (VkDeviceSize)rig->options.mib << 20,
		.memoryTypeIndex = rig_memory_type(rig, UINT32_MAX, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT),
	};
	VkDeviceMemory blocks[64];

	for (int pass = 0; pass < 2; pass++) {
		VkResult result = VK_SUCCESS;
		uint32_t count = 0;

		while (count < MIN(rig->options.count, ARRAY_SIZE(blocks)) &&
		       (result = vkAllocateMemory(rig->device, &info, NULL, &blocks[count])) == VK_SUCCESS)
			count++;
		printf("%s %u then %d\n", pass ? "again" : "allocated", count, result);
		if (pass == 0)
			print_heap(rig, info.memoryTypeIndex);
		while (count > 0)
			vkFreeMemory(rig->device, blocks[--count], NULL);
	}
}

static void list_devices(struct rig *rig)
{
	VkPhysicalDevice devices[DEVICES_SHOWN];
	VkPhysicalDeviceGroupProperties groups[DEVICES_SHOWN];
	uint32_t count = DEVICES_SHOWN, group_count = DEVICES_SHOWN, counted;

	for (size_t i = 0; i < DEVICES_SHOWN; i++)
		groups[i] = (VkPhysicalDeviceGroupProperties){
			.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GROUP_PROPERTIES
		};
	CHECK(vkEnumeratePhysicalDevices(rig->instance, &counted, NULL));
	CHECK(vkEnumeratePhysicalDevices(rig->instance, &count, devices));
	CHECK(vkEnumeratePhysicalDeviceGroups(rig->instance, &group_count, groups));
	rig_expect(counted == count, "the count is not that of the list");
	printf("devices %u\ngroups %u\n", count, group_count);
	for (uint32_t i = 0; i < count; i++) {
		VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
			.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT
		};
		VkPhysicalDeviceProperties2 properties = {
			.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
			.pNext = rig_has_extension(devices[i], VK_EXT_PCI_BUS_INFO_EXTENSION_NAME) ? &pci
												   : NULL,
		};

		vkGetPhysicalDeviceProperties2(devices[i], &properties);
		printf("%s %u %04x:%02x:%02x.%x %s\n",
		       properties.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ? "cpu" : "gpu", i,
		       pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction,
		       properties.properties.deviceName);
	}
}

/* The loader keeps a layer that has declined mapped, so what counts is where a call goes. */
static void tell_first_layer(struct rig *rig)
{
	Dl_info place;

	warm_up(rig);
	rig_expect(dladdr(LOOK_UP(rig, vkQueueSubmit), &place), "the function is in no library");
	printf("submits-to %s\n", basename(place.dli_fname));
}

static void check_opencl(cl_int error)
{
	rig_expect(error == CL_SUCCESS, opencl_error_name(error));
}

/* Keeps OpenCL and Vulkan busy at once, and then asks each for options.mib. */
static void both_apis(struct rig *rig)
{
	VkCommandBuffer commands = rig_record_step(rig, 0, 0);
	struct workload workload;
	cl_int error;

	check_opencl(workload_open(&workload, 0) ?: workload_set_rounds(&workload, rig->options.rounds));
	for (uint32_t i = 0; i < rig->options.count; i++) {
		CHECK(rig_submit(rig, commands, rig->fence));
		check_opencl(workload_run(&workload, workload.groups, NULL));
		rig_wait(rig);
	}
	cl_mem buffer = clCreateBuffer(workload.context, CL_MEM_READ_WRITE, (size_t)rig->options.mib << 20,
				       NULL, &error);
	printf("opencl-allocated %d\n", error);
	allocate(rig);
	if (buffer)
		clReleaseMemObject(buffer);
	workload_close(&workload);
}

const struct load measuring_loads[] = {
	{ "calibrate", calibrate, SHADER_PLAIN, 0 },  { "measure", measure, SHADER_PLAIN, 0 },
	{ "busy", keep_busy, SHADER_PLAIN, 0 },	      { "on-request", on_request, SHADER_PLAIN, 0 },
	{ "frames", probe_frames, SHADER_PLAIN, 0 },  { "tiny", tiny_submissions, SHADER_PLAIN, 0 },
	{ "memory", watch_memory, SHADER_PLAIN, 0 },  { "allocate", allocate, SHADER_PLAIN, 0 },
	{ "devices", list_devices, SHADER_PLAIN, 0 }, { "first-layer", tell_first_layer, SHADER_PLAIN, 0 },
	{ "both", both_apis, SHADER_PLAIN, 0 },	      { 0 },
};
