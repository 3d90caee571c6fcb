/* Lists such as "0000:03:00.0,0000:04:00.0". */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline bool comma_list_has(const char *list, const char *item)
{
	for (size_t length;; list += length + 1) {
		length = strcspn(list, ",");
		if (length == strlen(item) && strncmp(list, item, length) == 0)
			return true;
		if (!list[length])
			return false;
	}
}

static inline void comma_list_add(char *list, size_t size, const char *item)
{
	const size_t length = strlen(list);

	snprintf(list + length, size - length, "%s%s", length > 0 ? "," : "", item);
}
