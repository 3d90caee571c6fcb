#include "service/jobs/hooks.h"

bool parts_allocate(const struct hooks hooks[FEATURE_COUNT], enum part part, void *parts[FEATURE_COUNT])
{
	bool has_all = true;

	for (enum feature i = 0; i < FEATURE_COUNT; i++)
		if (hooks[i].sizes[part] > 0)
			has_all &= (parts[i] = calloc(1, hooks[i].sizes[part])) != NULL;
	return has_all;
}

void parts_free(const struct hooks hooks[FEATURE_COUNT], enum part part, void *parts[FEATURE_COUNT])
{
	for (enum feature i = 0; i < FEATURE_COUNT; i++)
		if (hooks[i].sizes[part] > 0)
			free(parts[i]);
}
