#include "kernels/opencl/enqueue.h"

#include "kernels/control/share.h"
#include "kernels/core/admission.h"
#include "kernels/opencl/gate.h"
#include "kernels/opencl/hold.h"
#include "kernels/opencl/runtime_check.h"
#include "kernels/opencl/tracker.h"

/*
 * Until a kernel has been measured, each of its launches needs a gate, which takes far longer than a tiny
 * launch. A program that has run up this many sleeps a little, a few times, for the first measurement.
 */
#define UNMEASURED_LAUNCHES 16
#define UNMEASURED_SLEEPS 4
#define UNMEASURED_SLEEP_NS (50 * NS_PER_MS)
#define UNMEASURED_POLL_NS (200 * NS_PER_US)

/* A transfer this small is short on any device, so it need not be measured first. */
#define SMALL_TRANSFER_BYTES (1 << 20)
#define GUESSED_BYTES_PER_NS 4

struct request {
	struct call call;
	struct grid grid;
	struct queue *queue;
	struct kernel *kernel; /* NULL for a transfer, whose grid has an item for each byte */
	struct function *function;
	struct launch_signature signature;

	enum route route;
	struct launch *launch; /* NULL: untracked */
	struct launch *ridden; /* held, if the launch has to name the gate that it rides on */
	bool should_sleep;
};

static int64_t estimate_ns(const struct request *request, int64_t now)
{
	const uint64_t items = grid_items(&request->grid);
	const int64_t known_ns =
		job_forced_slices > 1 ? COST_UNKNOWN
				      : cost_estimate_ns(request->function, &request->signature, items,
							 device_slice_ns(request->queue->lane.device), now);

	if (known_ns == COST_UNKNOWN && !request->kernel && items <= SMALL_TRANSFER_BYTES &&
	    job_forced_slices < 2)
		return (int64_t)items / GUESSED_BYTES_PER_NS + 1;
	return known_ns;
}

static struct admission_facts gather_facts(const struct request *request, const struct cost *cost,
					   int64_t now)
{
	const struct queue *queue = request->queue;
	struct admission_facts facts = device_facts(&queue->device->core, now);

	facts.estimate_ns = estimate_ns(request, now);
	facts.since_sample_ns = now - cost->last_sample_ns;
	facts.backlog_ns += queue->untracked_ns;
	facts.untracked_ns = queue->untracked_ns;
	if (queue->closed_gate && (!queue->out_of_order || request->call.wait_count == 0))
		facts.gate_load_ns = queue->closed_gate->load_ns;
	/* rusticl calls a command queued until it is over. */
	facts.shows_start = queue->device->runtime != RUNTIME_RUSTICL &&
			    !launch_may_compile_locked(queue->device, request->function, false);
	facts.has_timestamps &= queue->profiled;
	facts.user_event_pending = user_event_is_pending();
	facts.program_wants_event = request->call.event;
	return facts;
}

static void book_ungated(struct request *request, const struct admission_facts *facts, int64_t now)
{
	struct queue *queue = request->queue;

	queue->untracked_ns += facts->estimate_ns;
	if (!request->launch) {
		request->function->untracked_ns += facts->estimate_ns;
	} else {
		request->function->counters->busy_ns += request->function->untracked_ns;
		request->function->untracked_ns = 0;
		request->launch->backlog_ns = queue->untracked_ns;
		queue->backlog_ns += queue->untracked_ns;
		queue->device->core.backlog_ns += queue->untracked_ns;
		queue->untracked_ns = 0;
	}
	if (request->route == ROUTE_DIRECT)
		device_note_direct(&queue->device->core, facts, now);
	if (request->route == ROUTE_RIDE) {
		queue->closed_gate->load_ns += facts->estimate_ns;
		queue->closed_gate->riders_ns += facts->estimate_ns;
		if (queue->out_of_order) {
			request->ridden = queue->closed_gate;
			request->ridden->object.references++;
		}
	} else if (request->launch) {
		share_book(&queue->device->core.counters->paid_until_ns, facts->share, facts->estimate_ns,
			   now);
	}
}

static void choose_route_locked(struct request *request, int64_t now)
{
	struct queue *queue = request->queue;
	struct function *function = request->function;

	request->signature = cost_sign_grid(grid_items(&request->grid), grid_group_items(&request->grid),
					    queue->device->core.index);
	if (request->call.transfer)
		request->signature.key += request->call.transfer->kind;
	for (cl_uint i = 0; request->kernel && i < request->kernel->parameter_count; i++)
		cost_add_argument(&request->signature, i, request->kernel->arguments[i].signature);
	struct cost *cost = cost_find(function, request->signature.key);
	const struct admission_facts facts = gather_facts(request, cost, now);
	const struct admission admission = admit(&facts);

	function_count_launches(function, !request->kernel);
	if (queue->failure_told && request->kernel)
		queue->failure = CL_SUCCESS;
	if (admission.measured)
		function->last_sample_ns = cost->last_sample_ns = now;

	request->route = admission.route;
	request->launch = admission.tracked ? launch_new_locked(queue, function) : NULL;
	if (request->launch) {
		request->launch->sizing.signature = request->signature;
		request->launch->sizing.items = grid_items(&request->grid);
		request->launch->sizing.estimate_ns = facts.estimate_ns;
		request->launch->is_transfer = !request->kernel;
		request->launch->sizing.verdict = WHOLE_SHORT;
	}
	if (admission.route != ROUTE_GATED) {
		book_ungated(request, &facts, now);
	} else if (request->launch) {
		sizing_recall_locked(&request->launch->sizing, cost);
		request->launch->follows_unmeasured = facts.estimate_ns == COST_UNKNOWN &&
						      cost->last_launch_ns > 0 && cost->ns_per_item == 0;
		request->should_sleep =
			facts.estimate_ns == COST_UNKNOWN && !facts.user_event_pending &&
			job_forced_slices < 2 &&
			function->waiting_unmeasured++ - UNMEASURED_LAUNCHES < UNMEASURED_SLEEPS;
	}
	cost->last_launch_ns = now;
}

static void sleep_until_measured(const struct request *request)
{
	struct function *function = request->function;
	const int64_t deadline_ns = now_ns() + UNMEASURED_SLEEP_NS;

	for (bool known = false; !known && now_ns() < deadline_ns;) {
		sleep_ns(UNMEASURED_POLL_NS);
		pthread_mutex_lock(&core_lock);
		known = function->was_long ||
			cost_estimate_ns(function, &request->signature, grid_items(&request->grid),
					 device_slice_ns(request->queue->lane.device),
					 now_ns()) != COST_UNKNOWN;
		if (known)
			function->waiting_unmeasured = 0;
		pthread_mutex_unlock(&core_lock);
	}
}

static cl_int send_ungated(const struct request *request)
{
	struct launch *launch = request->launch;
	struct page_kernel *counters = request->function->counters;
	struct call call = request->call;

	if (request->ridden) {
		call.wait_count = 1;
		call.wait_list = &request->ridden->gate;
	}
	if (launch)
		call.event = &launch->event;
	const cl_int error = call_driver(&call);
	object_drop(request->ridden);
	if (!error)
		counters->launches[WHOLE_SHORT]++;
	if (!launch) {
		/* Nobody sees it end. All such work that is still to run is less than a slice. */
		if (!error && request->kernel)
			request->queue->device->core.counters->finished_items += grid_items(&request->grid);
		atomic_store_explicit(&request->queue->last_untracked, counters, memory_order_relaxed);
		return error;
	}

	if (error) {
		launch->event = NULL;
	} else if (request->call.event) {
		driver.clRetainEvent(launch->event);
		*request->call.event = launch->event;
	}
	tracker_follow(launch);
	return error;
}

static cl_int send_gated(const struct request *request)
{
	if (!request->launch)
		return CL_OUT_OF_HOST_MEMORY;

	if (!tracker_start() ||
	    !gate_enqueue(request->launch, request->kernel, &request->call, request->grid)) {
		object_drop(request->launch);
		const cl_int error = call_driver(&request->call);
		if (!error)
			request->function->counters->launches[WHOLE_REFUSED]++;
		return error;
	}
	if (request->should_sleep)
		sleep_until_measured(request);
	return CL_SUCCESS;
}

static cl_int admit_and_send(struct request *request)
{
	const int64_t now = now_ns();

	pthread_mutex_lock(&core_lock);
	choose_route_locked(request, now);
	pthread_mutex_unlock(&core_lock);
	return request->route == ROUTE_GATED ? send_gated(request) : send_ungated(request);
}

static cl_int route_and_send(struct request *request)
{
	struct queue *queue = request->queue;
	const bool paced = job_is_managed() &&
			   runtime_check_takes_gates(queue->context, queue->device_handle, queue->device);

	hold_make_room(queue, request->call.wait_count);
	queue_lock(queue);
	const cl_int error = paced ? admit_and_send(request) : call_driver(&request->call);
	pthread_mutex_unlock(&queue->enqueue_lock);
	return error;
}

/* An autotuner tries shapes until the runtime takes one, and that is no failure. */
static bool is_refusal_of_shape(const struct request *request, cl_int error)
{
	cl_ulong needed = 0, available = 0;
	size_t largest_group = SIZE_MAX;

	if (error != CL_OUT_OF_RESOURCES || !request->queue)
		return error == CL_INVALID_WORK_GROUP_SIZE || error == CL_INVALID_WORK_ITEM_SIZE ||
		       error == CL_INVALID_GLOBAL_WORK_SIZE;

	cl_device_id device = request->queue->device_handle;
	driver.clGetKernelWorkGroupInfo(request->call.kernel, device, CL_KERNEL_LOCAL_MEM_SIZE,
					sizeof(needed), &needed, NULL);
	driver.clGetKernelWorkGroupInfo(request->call.kernel, device, CL_KERNEL_WORK_GROUP_SIZE,
					sizeof(largest_group), &largest_group, NULL);
	driver.clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof(available), &available, NULL);
	return needed > available || grid_group_items(&request->grid) > largest_group;
}

static bool read_work(struct request *request)
{
	const struct call *call = &request->call;

	if (request->kernel) {
		request->function = request->kernel->function;
		return grid_read(&request->grid, call->work_dim, call->offset, call->global, call->local);
	}
	if (!call->transfer)
		return false;
	/* The record is never dropped by the list that has it. */
	request->function = program_function(NULL, transfer_name(call->transfer));
	object_drop(request->function);
	return request->function &&
	       grid_read(&request->grid, 1, NULL, &(size_t){ transfer_bytes(call->transfer) }, NULL);
}

cl_int enqueue(const struct call *call)
{
	struct request request = { .call = *call };

	pthread_mutex_lock(&core_lock);
	request.queue = object_find_locked(OBJECT_QUEUE, call->queue);
	request.kernel = object_find_locked(OBJECT_KERNEL, call->kernel);
	pthread_mutex_unlock(&core_lock);

	const bool valid =
		request.queue && (call->wait_count > 0) == (call->wait_list != NULL) && read_work(&request);
	const cl_int error = valid ? route_and_send(&request) : call_driver(call);
	if (error && request.kernel && !is_refusal_of_shape(&request, error))
		report_failure(page_kernel(job_page, request.kernel->function->name), error);
	return error;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
			    const size_t *global, const size_t *local, cl_uint wait_count,
			    const cl_event *wait_list, cl_event *event)
{
	return enqueue(&(struct call){ queue, kernel, work_dim, offset, global, local, wait_count, wait_list,
				       event, false, NULL });
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
			   const cl_event *wait_list, cl_event *event)
{
	static const size_t one = 1;

	return enqueue(&(struct call){ queue, kernel, 1, NULL, &one, &one, wait_count, wait_list, event, true,
				       NULL });
}

void enqueue_install(cl_icd_dispatch *table)
{
	table->clEnqueueNDRangeKernel = enqueue_range;
	table->clEnqueueTask = enqueue_task;
}
