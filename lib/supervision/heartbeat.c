#include "lib/supervision/heartbeat.h"

void heartbeat_send(struct page *page, int64_t now_ns)
{
	page->settings.heartbeat_ns = now_ns;
}

void heartbeat_renew_leases(struct page *page, struct leases leases, int64_t now_ns)
{
	page->settings.paused_until_ns = leases.is_halted ? now_ns + HEARTBEAT_STALE_NS : 0;
	page->settings.watched_until_ns = leases.is_watched ? now_ns + HEARTBEAT_STALE_NS : 0;
	page->settings.frozen = leases.is_frozen;
}

static void *beat(void *data)
{
	struct heartbeat *heartbeat = data;
	struct timespec next;

	do {
		heartbeat_send(heartbeat->page, now_ns());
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
