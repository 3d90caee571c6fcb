#include "kernels/opencl/source.h"

#include "base/base.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char prelude_source[] = {
#include "kernels/opencl/prelude.cl.inc"
};
static const char epilogue_source[] = {
#include "kernels/opencl/epilogue.cl.inc"
};

static size_t string_length(const char **strings, const size_t *lengths, cl_uint index)
{
	return lengths && lengths[index] > 0 ? lengths[index] : strlen(strings[index]);
}

char *source_join(cl_uint count, const char **strings, const size_t *lengths)
{
	size_t size = 0;

	for (cl_uint i = 0; i < count; i++) {
		if (!strings || !strings[i])
			return NULL;
		size += string_length(strings, lengths, i);
	}
	char *text = malloc(size + 1);
	if (!text)
		return NULL;
	char *end = text;
	for (cl_uint i = 0; i < count; i++)
		end = mempcpy(end, strings[i], string_length(strings, lengths, i));
	*end = '\0';

	/* Many programs count the terminator. Runtimes disagree on a null byte anywhere else. */
	while (end > text && end[-1] == '\0')
		end--;
	if (end > text && text + strlen(text) == end)
		return text;
	free(text);
	return NULL;
}

char *source_adapt(const char *source)
{
	char *adapted;

	if (strncmp(source, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		source += strlen(BYTE_ORDER_MARK);
	if (asprintf(&adapted, "%s%s%s", prelude_source, source, epilogue_source) < 0)
		return NULL;
	return adapted;
}
