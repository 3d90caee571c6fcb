#include "kernels/cuda/fault.h"

#include "kernels/cuda/front_end.h"

static bool is_fault(int result)
{
	switch (result) {
	case 700: /* illegal address */
	case 702: /* the driver's own timeout */
	case 710: /* assertion */
	case 714 ... 719:
		return true;
	default:
		return false;
	}
}

/* The driver does not say which launch it was, and from then on no longer which have ended. */
static struct page_kernel *oldest_suspect(const struct context *context)
{
	const struct timed_launch *timed;

	TAILQ_FOREACH (timed, &context->in_flight, link)
		if (timed->ticket.sent_ns >= context->good_wait_ns ||
		    (context->good_wait_key && context->good_wait_key != timed->stream_key))
			return timed->first_rider ?: timed->counters;
	return context->riders.first ?: context->last_launched;
}

bool fault_check(struct context *context, int result)
{
	if (!is_fault(result) || context->has_faulted)
		return is_fault(result);

	struct page_kernel *first = oldest_suspect(context), *last = context->last_launched;
	char others[PAGE_NAME_SIZE + 32] = "";

	if (first != last)
		snprintf(others, sizeof(others), " or a later one, up to %.*s", PAGE_NAME_SIZE, last->name);
	if (first && !atomic_exchange(&first->failure_reported, true))
		job_warn("GPU fault in kernel %.*s%s: %s (%d); its results are not valid", PAGE_NAME_SIZE,
			 first->name, others, driver_error_name(result) ?: "error", result);
	context->has_faulted = true;
	context_drop_events(context);
	return true;
}

int fault_begin_wait(struct wait_call *call, void *stream, bool is_for_all_streams)
{
	if (!front_end_is_active || !job_is_managed())
		return 0;
	pthread_mutex_lock(&front_end_lock);
	*call = (struct wait_call){ context_of_stream(stream), is_for_all_streams ? NULL : stream_key(stream),
				    now_ns() };
	pthread_mutex_unlock(&front_end_lock);
	return 0;
}

int fault_end_wait(const struct wait_call *call, int result)
{
	struct context *context = call->context;

	if (!context)
		return result;
	pthread_mutex_lock(&front_end_lock);
	if (context->handle && !fault_check(context, result) && result == 0) {
		context->good_wait_ns = call->began_ns;
		context->good_wait_key = call->stream_key;
		context->riders.first = NULL;
	}
	pthread_mutex_unlock(&front_end_lock);
	return result;
}
