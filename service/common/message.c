#include "service/common/message.h"

#include "kernels/common/base.h"

#include <stdarg.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

char *printable(const char *text)
{
	const char *end = text + strlen(text);
	char *copy = malloc(strlen("\\xNN") * (size_t)(end - text) + 1);
	char *out = copy;

	while (copy && text < end) {
		wchar_t character;
		const size_t length = mbrtowc(&character, text, end - text, &(mbstate_t){ 0 });

		if (length <= MB_CUR_MAX && iswprint(character)) {
			out = mempcpy(out, text, length);
			text += length;
		} else {
			out += sprintf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
	if (copy)
		*out = '\0';
	return copy;
}

void say(const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	AUTO_FREE char *line = printable(text);
	fprintf(stderr, "gpunice: %s\n", line ? line : "out of memory");
}
