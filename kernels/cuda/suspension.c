#include "kernels/cuda/suspension.h"

#include "kernels/core/worker.h"
#include "kernels/cuda/front_end.h"

#define QUERY_POLL_NS (100 * NS_PER_US)
#define QUERY_POLLS_MAX 5000

struct capture {
	const void *stream_key;
	const void *context;
	LIST_ENTRY(capture) link;
};

static LIST_HEAD(, capture) captures;
static unsigned calls_under_way;
static _Atomic bool is_querying;

bool suspension_is_on(void)
{
	return calls_under_way > 0 || !LIST_EMPTY(&captures);
}

bool suspension_begin_queries(void)
{
	is_querying = !suspension_is_on();
	return is_querying;
}

void suspension_end_queries(void)
{
	is_querying = false;
}

static void begin_call(void)
{
	pthread_mutex_lock(&front_end_lock);
	calls_under_way++;
	pthread_mutex_unlock(&front_end_lock);
	/* Not for ever: the driver may be blocking the query until this thread has launched something. */
	for (int i = 0; is_querying && i < QUERY_POLLS_MAX; i++)
		sleep_ns(QUERY_POLL_NS);
}

static void forget_captures(const void *key, const void *context)
{
	for (struct capture *capture = LIST_FIRST(&captures), *next; capture; capture = next) {
		next = LIST_NEXT(capture, link);
		if (key ? capture->stream_key != key : capture->context != context)
			continue;
		LIST_REMOVE(capture, link);
		free(capture);
	}
}

int suspension_begin_capture(bool *ret_began)
{
	*ret_began = front_end_join();
	if (*ret_began)
		begin_call();
	return 0;
}

int suspension_note_capture(bool began, int result, void *stream)
{
	if (!began)
		return result;

	struct capture *capture = result == 0 ? malloc(sizeof(*capture)) : NULL;
	pthread_mutex_lock(&front_end_lock);
	if (capture) {
		*capture = (struct capture){ .stream_key = stream_key(stream),
					     .context = driver_stream_context(stream) };
		LIST_INSERT_HEAD(&captures, capture, link);
	}
	/* With no record of it, we would not know when it is over. */
	if (capture || result != 0)
		calls_under_way--;
	pthread_mutex_unlock(&front_end_lock);
	return result;
}

int suspension_end_capture(int result, void *stream)
{
	if (!front_end_is_active || result == DRIVER_CAPTURE_WRONG_THREAD)
		return result;
	pthread_mutex_lock(&front_end_lock);
	forget_captures(stream_key(stream), NULL);
	pthread_mutex_unlock(&front_end_lock);
	return result;
}

int suspension_begin_destroy(bool *ret_began)
{
	*ret_began = front_end_is_active;
	if (!*ret_began)
		return 0;
	worker_collect();
	begin_call();
	return 0;
}

int suspension_end_destroy(bool began, int result, void *handle)
{
	if (!began)
		return result;
	pthread_mutex_lock(&front_end_lock);

	struct context *context = handle ? context_find(handle) : NULL;
	if (context)
		context_forget(context);
	if (handle)
		forget_captures(NULL, handle);
	calls_under_way--;
	pthread_mutex_unlock(&front_end_lock);
	return result;
}
