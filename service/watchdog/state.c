/*
 * One note holds the place in the log and all that was made of it, so a restart repeats and misses nothing.
 */
#include "service/watchdog/watch.h"

#define NOTE_NAME "state"
#define NOTE_SIZE_MAX (1 << 20)
/* Raise this when a record changes its meaning but not its size. The cursor is kept in any case. */
#define NOTE_VERSION 1

struct note {
	char cursor[sizeof(((struct watchdog *)0)->cursor)];
	uint32_t version, record_size;
	struct watch_record records[];
};

void watchdog_save(const struct manager *manager)
{
	static uint64_t saved_hash;
	const struct watch *watch;
	size_t size = sizeof(struct note), count = 0;

	LIST_FOREACH (watch, &watchdog_of(manager)->watches, link)
		size += sizeof(watch->record);
	AUTO_FREE struct note *note = calloc(1, size);
	if (!note)
		return;
	memcpy(note->cursor, watchdog_of(manager)->cursor, sizeof(note->cursor));
	note->version = NOTE_VERSION;
	note->record_size = sizeof(*note->records);
	LIST_FOREACH (watch, &watchdog_of(manager)->watches, link)
		memcpy(&note->records[count++], &watch->record, sizeof(watch->record));

	const uint64_t hash = hash_bytes(HASH_START, note, size);
	if (hash != saved_hash && state_write(STATE_WATCHDOG, NOTE_NAME, note, size) == 0)
		saved_hash = hash;
}

static void restore(struct manager *manager, const struct watch_record *record)
{
	struct watch *watch = watch_get(manager, record->gpu.name);

	if (!watch)
		return;
	watch->record = *record;

	struct recovery_state *recovery = &watch->record.recovery;
	if (recovery->dump == REPAIR_RUNNING)
		recovery->dump = REPAIR_DUE;
	/* The GPU may have been left with no driver. */
	if (recovery->rebind == REPAIR_RUNNING)
		task_submit(&watch->rebind_task);
	/* The jobs have yet to be found, and to show whether they are stuck. */
	recovery->opened_ns = recovery->heard_ns = now_ns();
	watch_wake(watch);
}

void watchdog_load(struct manager *manager)
{
	AUTO_FREE struct note *note = malloc(NOTE_SIZE_MAX);
	const ssize_t size = note ? state_read(STATE_WATCHDOG, NOTE_NAME, note, NOTE_SIZE_MAX) : -1;

	if (size < (ssize_t)sizeof(*note))
		return;
	memcpy(watchdog_of(manager)->cursor, note->cursor, sizeof(note->cursor) - 1);
	if (note->version == NOTE_VERSION && note->record_size == sizeof(*note->records))
		for (size_t i = 0; i < (size - sizeof(*note)) / sizeof(*note->records); i++)
			restore(manager, &note->records[i]);
}
