#include "cli/run/background.h"

static void *beat(void *data)
{
	struct heartbeat *heartbeat = data;
	struct timespec next;

	do {
		heartbeat->page->settings.heartbeat_ns = now_ns();
		next = timespec_from_ns(now_ns() + HEARTBEAT_NS);
	} while (sem_clockwait(&heartbeat->stop, CLOCK_MONOTONIC, &next) < 0);
	return NULL;
}

int heartbeat_start(struct heartbeat *heartbeat, struct page *page)
{
	heartbeat->page = page;
	sem_init(&heartbeat->stop, false, 0);

	const int error = pthread_create(&heartbeat->thread, NULL, beat, heartbeat);
	if (error)
		heartbeat->page = NULL;
	return -error;
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
	if (!heartbeat->page)
		return;
	sem_post(&heartbeat->stop);
	pthread_join(heartbeat->thread, NULL);
	heartbeat->page = NULL;
}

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
