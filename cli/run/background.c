#include "cli/run/background.h"

bool inspection_is_idle(struct inspection *inspection, int64_t patience_ns)
{
	const int64_t deadline_ns = now_ns() + patience_ns;

	while (inspection->is_running && pthread_tryjoin_np(inspection->thread, NULL) != 0) {
		if (now_ns() >= deadline_ns)
			return false;
		sleep_ns(NS_PER_MS);
	}
	inspection->is_running = false;
	return true;
}

static void *inspect(void *data)
{
	struct inspection *inspection = data;

	inspection->function(inspection->data, &inspection->members);
	return NULL;
}

void inspection_start(struct inspection *inspection,
		      void (*function)(void *data, const struct members *members), void *data,
		      const struct members *members)
{
	inspection->function = function;
	inspection->data = data;
	inspection->members = *members;
	inspection->is_running = pthread_create(&inspection->thread, NULL, inspect, inspection) == 0;
}
