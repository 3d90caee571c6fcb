#include "kernels/opencl/queue.h"

#define MAX_PROPERTY_WORDS 64

static LIST_HEAD(, queue) queues = LIST_HEAD_INITIALIZER(queues);
static _Atomic bool any_slice_failed;

typedef cl_command_queue (*queue_creator)(cl_context, cl_device_id, const cl_queue_properties *, cl_int *);

static void destroy_queue(void *record)
{
	struct queue *queue = record;

	pthread_mutex_lock(&core_lock);
	LIST_REMOVE(queue, link);
	pthread_mutex_unlock(&core_lock);
	if (queue->slice_queue)
		driver.clReleaseCommandQueue(queue->slice_queue);
	if (queue->idle_buffer)
		driver.clReleaseMemObject(queue->idle_buffer);
	probe_close(&queue->local_sizes.probe);
	pthread_mutex_destroy(&queue->enqueue_lock);
	free(queue->properties);
	free(queue);
}

static size_t property_words(const cl_queue_properties *properties)
{
	size_t words = 0;

	while (properties && properties[words])
		words += 2;
	return words;
}

/* The device's own times are the only true measure of a short launch. On llvmpipe they cost more than they
 * give. */
static bool needs_profiling(const struct device *device)
{
	return job_sliceable && !(device->runtime == RUNTIME_RUSTICL && device->core.is_cpu);
}

static cl_command_queue add_queue(cl_command_queue handle, cl_context context, cl_device_id device_handle,
				  cl_command_queue_properties flags, const cl_queue_properties *properties)
{
	struct device *device = handle && !(flags & CL_QUEUE_ON_DEVICE) ? device_get(device_handle) : NULL;
	struct queue *queue = device ? malloc(sizeof(*queue)) : NULL;
	const struct queue *other;

	if (!queue)
		return handle;
	*queue = (struct queue){
		.handle = handle,
		.context = context,
		.device_handle = device_handle,
		.device = device,
		.lane.device = &device->core,
		.compute_units = 1,
		.out_of_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
		.profiled = needs_profiling(device) || flags & CL_QUEUE_PROFILING_ENABLE,
		.hides_profiling = needs_profiling(device) && !(flags & CL_QUEUE_PROFILING_ENABLE),
		.enqueue_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
	};
	const size_t size = (property_words(properties) + 1) * sizeof(*properties);
	if (properties && (queue->properties = malloc(size))) {
		memcpy(queue->properties, properties, size);
		queue->properties_size = size;
	}
	driver.clGetDeviceInfo(device_handle, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint),
			       &queue->compute_units, NULL);
	TAILQ_INIT(&queue->pending);
	TAILQ_INIT(&queue->closed);
	device_attach(&device->core);
	pthread_mutex_lock(&core_lock);
	/* A new queue could read half a result as well as any other. */
	LIST_FOREACH (other, &queues, link)
		if (other->context == context && other->failure && !other->failure_told)
			queue->failure = other->failure;
	LIST_INSERT_HEAD(&queues, queue, link);
	pthread_mutex_unlock(&core_lock);
	object_add(&queue->object, OBJECT_QUEUE, handle, destroy_queue);
	return handle;
}

/* Before OpenCL 2.0 the function exists only as an extension, if at all. */
static queue_creator find_creator(cl_device_id device)
{
	cl_platform_id platform;

	if (!device_get(device))
		return NULL;
	if (device_major_version(device, CL_DEVICE_VERSION) >= 2)
		return driver.clCreateCommandQueueWithProperties;
	if (driver.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(platform), &platform, NULL) !=
	    CL_SUCCESS)
		return NULL;
	return (queue_creator)driver.clGetExtensionFunctionAddressForPlatform(
		platform, "clCreateCommandQueueWithPropertiesKHR");
}

/* Returns the place of a property's value, adding the property at the end of the list if need be. */
static cl_queue_properties *property(cl_queue_properties *list, cl_queue_properties name)
{
	while (list[0] && list[0] != name)
		list += 2;
	list[0] = name;
	return list + 1;
}

static bool add_hint(cl_queue_properties *list, cl_device_id device, const char *extension,
		     cl_queue_properties name, cl_queue_properties low)
{
	if (!device_has_extension(driver.clGetDeviceInfo, device, extension))
		return false;

	/* HIGH and MED are the values below LOW. An invalid one is left for the driver to refuse. */
	cl_queue_properties *value = property(list, name);
	if (*value <= low / 2)
		*value = low;
	return true;
}

/* Intel's runtime does not order work between queues of two priorities, so the program's all get the same. */
static bool lowers_programs_queues(void)
{
	static _Atomic int first_setting = -1;
	int unset = -1;

	atomic_compare_exchange_strong(&first_setting, &unset,
				       job_page->settings.low_queues == LOW_QUEUES_ALL);
	return first_setting;
}

/* Returns NULL if there is no hint to give, or the runtime refuses them. */
static cl_command_queue create_with_hints(cl_context context, cl_device_id device,
					  const cl_queue_properties *list, bool is_low)
{
	const queue_creator create = find_creator(device);
	cl_queue_properties hinted[MAX_PROPERTY_WORDS] = { 0 };
	/* Without this one Intel's runtime polls for milliseconds in each wait. */
	const bool is_throttled = job_page->settings.low_queues || job_page->settings.share < SHARE_FULL;

	memcpy(hinted, list, property_words(list) * sizeof(*list));
	const bool priority = is_low && add_hint(hinted, device, "cl_khr_priority_hints",
						 CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR);
	const bool throttle = is_throttled && add_hint(hinted, device, "cl_khr_throttle_hints",
						       CL_QUEUE_THROTTLE_KHR, CL_QUEUE_THROTTLE_LOW_KHR);
	return create && (priority || throttle) ? create(context, device, hinted, NULL) : NULL;
}

static cl_command_queue_properties added_flags(cl_device_id handle)
{
	const struct device *device = device_get(handle);

	return device && needs_profiling(device) ? CL_QUEUE_PROFILING_ENABLE : 0;
}

static cl_command_queue create_adapted(cl_context context, cl_device_id device,
				       cl_command_queue_properties flags, bool is_low)
{
	const cl_queue_properties list[] = { CL_QUEUE_PROPERTIES, flags | added_flags(device), 0 };

	return create_with_hints(context, device, list, is_low)
		       ?: driver.clCreateCommandQueue(context, device, list[1], NULL);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
				     cl_command_queue_properties flags, cl_int *error_ret)
{
	cl_command_queue handle = !job_sliceable || flags & CL_QUEUE_ON_DEVICE
					  ? NULL
					  : create_adapted(context, device, flags, lowers_programs_queues());

	if (handle)
		set_error(error_ret, CL_SUCCESS);
	else
		handle = driver.clCreateCommandQueue(context, device, flags, error_ret);
	return add_queue(handle, context, device, flags, NULL);
}

cl_command_queue queue_create_with_properties(cl_context context, cl_device_id device,
					      const cl_queue_properties *properties, cl_int *error_ret)
{
	const queue_creator create = find_creator(device);
	cl_queue_properties list[MAX_PROPERTY_WORDS] = { 0 };
	cl_command_queue handle = NULL;

	if (!create || property_words(properties) > MAX_PROPERTY_WORDS / 2)
		/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the loader has this entry */
		return driver.clCreateCommandQueueWithProperties(context, device, properties, error_ret);
	if (properties)
		memcpy(list, properties, property_words(properties) * sizeof(*list));

	const cl_command_queue_properties flags = *property(list, CL_QUEUE_PROPERTIES);
	*property(list, CL_QUEUE_PROPERTIES) |= added_flags(device);
	if (job_sliceable && !(flags & CL_QUEUE_ON_DEVICE))
		handle = create_with_hints(context, device, list, lowers_programs_queues())
				 ?: create(context, device, list, NULL);
	if (handle)
		set_error(error_ret, CL_SUCCESS);
	else
		handle = create(context, device, properties, error_ret);
	return add_queue(handle, context, device, flags, properties);
}

/* It may differ in priority from the program's, as the worker waits on the host for each hand-over. */
static cl_command_queue create_slice_queue(const struct queue *queue)
{
	return create_adapted(queue->context, queue->device_handle, 0,
			      job_page->settings.low_queues || job_page->protection == PROTECTION_ON);
}

bool queue_open_slice_queue(struct queue *queue)
{
	if (!queue->slice_queue)
		queue->slice_queue = create_slice_queue(queue);
	return queue->slice_queue;
}

void queue_renew_slice_queue(struct queue *queue)
{
	cl_command_queue fresh = create_slice_queue(queue);

	if (fresh)
		driver.clReleaseCommandQueue(atomic_exchange(&queue->slice_queue, fresh));
}

void queue_lock(struct queue *queue)
{
	pthread_mutex_lock(&queue->enqueue_lock);
	if (!queue->used)
		queue->first_thread = pthread_self();
	queue->used = true;
	queue->shared_by_threads |= !pthread_equal(queue->first_thread, pthread_self());
}

bool queue_shares_context_across_gpus(const struct queue *queue)
{
	const struct queue *other;
	bool shares = false;

	pthread_mutex_lock(&core_lock);
	LIST_FOREACH (other, &queues, link)
		shares |= other->context == queue->context && other->device != queue->device &&
			  !(other->device->core.is_cpu && queue->device->core.is_cpu);
	pthread_mutex_unlock(&core_lock);
	return shares;
}

void queue_note_failed_slice(const struct queue *queue, cl_int error)
{
	struct queue *other;

	pthread_mutex_lock(&core_lock);
	LIST_FOREACH (other, &queues, link)
		if (other->context == queue->context) {
			other->failure = error;
			other->failure_told = false;
		}
	pthread_mutex_unlock(&core_lock);
	any_slice_failed = true;
}

bool queue_any_slice_failed(void)
{
	return any_slice_failed;
}

cl_int queue_failure(const struct queue *queue)
{
	pthread_mutex_lock(&core_lock);
	const cl_int failure = queue ? queue->failure : CL_SUCCESS;
	pthread_mutex_unlock(&core_lock);
	return failure;
}

cl_int queue_tell_failure(struct queue *queue)
{
	if (!any_slice_failed || !queue)
		return CL_SUCCESS;
	pthread_mutex_lock(&core_lock);
	const cl_int failure = queue->failure;
	queue->failure_told = true;
	pthread_mutex_unlock(&core_lock);
	return failure;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t size, void *value,
			     size_t *size_ret)
{
	const struct queue *queue = object_find(OBJECT_QUEUE, handle);
	size_t ignored;

	if (queue && name == CL_QUEUE_PROPERTIES_ARRAY &&
	    driver.clGetCommandQueueInfo(handle, name, 0, NULL, &ignored) == CL_SUCCESS)
		return answer_query(queue->properties, queue->properties_size, size, value, size_ret);

	const cl_int error = driver.clGetCommandQueueInfo(handle, name, size, value, size_ret);
	if (!error && value && queue && queue->hides_profiling && name == CL_QUEUE_PROPERTIES)
		*(cl_command_queue_properties *)value &=
			~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
	return error;
}

static cl_int retain_queue(cl_command_queue handle)
{
	object_hold_handle(OBJECT_QUEUE, handle);
	return driver.clRetainCommandQueue(handle);
}

static cl_int release_queue(cl_command_queue handle)
{
	object_drop_handle(OBJECT_QUEUE, handle);
	return driver.clReleaseCommandQueue(handle);
}

void queue_install(cl_icd_dispatch *table)
{
	table->clCreateCommandQueue = create_queue;
	table->clCreateCommandQueueWithProperties = queue_create_with_properties;
	table->clGetCommandQueueInfo = get_queue_info;
	table->clRetainCommandQueue = retain_queue;
	table->clReleaseCommandQueue = release_queue;
}
