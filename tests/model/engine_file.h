/* The engine that the models for all APIs share, across the processes with the same ENGINE_MODEL_FILE. */
#pragma once

#include "tests/model/shared_file.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

struct engine {
	_Atomic uint32_t next_ticket, serving;
};

static inline struct engine *engine_open(void)
{
	static struct engine own_engine;
	const char *path = getenv("ENGINE_MODEL_FILE");

	return path ? map_shared_file(path, sizeof(struct engine)) : &own_engine;
}

static inline void engine_await_turn(struct engine *engine, uint32_t ticket)
{
	for (uint32_t serving; (serving = engine->serving) != ticket;)
		syscall(SYS_futex, &engine->serving, FUTEX_WAIT, serving, NULL, NULL, 0);
}

static inline void engine_end_turn(struct engine *engine)
{
	engine->serving++;
	syscall(SYS_futex, &engine->serving, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
