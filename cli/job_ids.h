/* Reads the command lines that name queued jobs. */
#pragma once

#include "cli/options.h"

struct id_list {
	int64_t *ids;
	size_t count;
};

#define AUTO_FREE_IDS __attribute__((cleanup(id_list_clear)))

static inline void id_list_clear(struct id_list *list)
{
	free(list->ids);
}

/* Reads ids and flags in any order. Returns -1 to go on. */
int queue_read_arguments(const struct command_line *line, int argc, char **argv, struct id_list *ret);

/* For a value of --parts, or NULL. */
bool queue_parts_are_valid(const char *parts);
