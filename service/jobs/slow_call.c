#include "service/jobs/slow_call.h"

/* So that no user keeps the others waiting for long. */
#define WAITING_PER_USER 4

int slow_call_submit(struct manager *manager, struct helper *helper, const struct task_type *type,
		     sd_bus_message *message, sd_bus_error *error)
{
	const struct reader reader = bus_find_reader(message);
	const struct task *task;
	unsigned waiting = 0;

	TAILQ_FOREACH (task, &helper->queue, link)
		waiting += task->type == type &&
			   ((const struct slow_call *)task->owner)->reader.uid == reader.uid;
	if (reader.uid != 0 && waiting >= WAITING_PER_USER)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY_REQUESTS);

	struct slow_call *call = malloc(sizeof(*call));
	if (!call)
		return -ENOMEM;
	*call = (struct slow_call){ .task = { .type = type, .owner = call, .helper = helper },
				    .manager = manager,
				    .message = sd_bus_message_ref(message),
				    .reader = reader };
	task_submit(&call->task);
	return 1;
}

void slow_call_free(struct slow_call *call)
{
	sd_bus_message_unref(call->message);
	free(call);
}
