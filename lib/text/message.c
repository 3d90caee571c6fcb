#include "lib/text/message.h"

#include "base/base.h"

#include <langinfo.h>
#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>

/* The C library calls these printable, but they reorder the text around them, or hide in it. */
static bool is_deceptive(wchar_t character)
{
	return character == 0x61c || character == 0x200b || character == 0x200e || character == 0x200f ||
	       (character >= 0x202a && character <= 0x202e) || (character >= 0x2060 && character <= 0x206f) ||
	       character == 0xfeff || (character >= 0xfff9 && character <= 0xfffb) ||
	       (character >= 0xe0000 && character <= 0xe007f);
}

static char *escape(const char *text, bool trusts_library)
{
	const char *end = text + strlen(text);
	char *copy = malloc(strlen("\\xNN") * (size_t)(end - text) + 1);
	char *out = copy;

	while (copy && text < end) {
		if (*text >= ' ' && *text <= '~') {
			*out++ = *text++;
			continue;
		}
		wchar_t character;
		const size_t length = mbrtowc(&character, text, end - text, &(mbstate_t){ 0 });

		if (length <= MB_CUR_MAX && iswprint(character) &&
		    (trusts_library || !is_deceptive(character))) {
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

bool locale_is_utf8(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

char *printable(const char *text)
{
	return escape(text, false);
}

char *printable_in_cells(const char *text)
{
	return escape(text, true);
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
