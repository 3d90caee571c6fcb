#include "service/jobs/hooks.h"

void *object_new(const struct hooks hooks[FEATURE_COUNT], enum part part, size_t size, size_t parts_offset)
{
	size_t starts[FEATURE_COUNT];

	for (enum feature i = 0; i < FEATURE_COUNT; i++) {
		starts[i] = roundup(size, _Alignof(max_align_t));
		size = starts[i] + hooks[i].sizes[part];
	}

	char *object = calloc(1, size);
	for (enum feature i = 0; object && i < FEATURE_COUNT; i++)
		if (hooks[i].sizes[part] > 0)
			((void **)(object + parts_offset))[i] = object + starts[i];
	return object;
}
