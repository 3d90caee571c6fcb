#include "drm/fdinfo.h"
#include "tests/fuzz/fuzz.h"

/* Two readings of one file, with a form feed between them. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	char *second = text;
	const char *first = strsep(&second, "\f");
	struct fdinfo before, after;

	fdinfo_parse(first, &before);
	fdinfo_parse(second ?: first, &after);
	REQUIRE(after.engine_count <= FDINFO_ENGINES && after.memory_bytes >= FDINFO_UNKNOWN);
	REQUIRE(fdinfo_advance(&before, &after, NS_PER_S) >= FDINFO_UNKNOWN);
	return 0;
}
