#include "kernels/core/spans.h"

#include <string.h>
#include <sys/param.h>

int64_t spans_add(struct spans *spans, struct span span)
{
	uint64_t covered_ns = 0;
	unsigned count = 0;

	for (unsigned i = 0; i < spans->count; i++) {
		const struct span old = spans->kept[i];

		if (old.end_ns < span.start_ns || old.start_ns > span.end_ns) {
			spans->kept[count++] = old;
			continue;
		}
		covered_ns += old.end_ns - old.start_ns;
		span = (struct span){ MIN(old.start_ns, span.start_ns), MAX(old.end_ns, span.end_ns) };
	}
	if (count == SPANS_KEPT)
		memmove(spans->kept, spans->kept + 1, --count * sizeof(span));
	spans->kept[count] = span;
	spans->count = count + 1;
	return (int64_t)(span.end_ns - span.start_ns - covered_ns);
}
