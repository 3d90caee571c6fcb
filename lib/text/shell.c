#include "lib/text/shell.h"

#include "base/base.h"
#include "lib/text/message.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+:,@-"

char *shell_quote(const char *word)
{
	/* Outside a flag, = could make it an assignment. */
	if (*word && word[strspn(word, *word == '-' ? PLAIN "=" : PLAIN)] == '\0')
		return strdup(word);

	AUTO_FREE char *shown = printable(word),
		       *quoted = malloc(strlen("'\\''") * strlen(word) + sizeof("$''"));
	if (!shown || !quoted)
		return NULL;

	/* Only between $' and ' does a shell read the \xNN of printable(). */
	const bool has_escapes = strcmp(shown, word) != 0;
	char *end = stpcpy(quoted, has_escapes ? "$'" : "'");
	for (; *word; word++) {
		if (has_escapes && (*word == '\'' || *word == '\\'))
			*end++ = '\\';
		end = *word == '\'' && !has_escapes ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
	}
	memcpy(end, "'", sizeof("'"));
	return printable(quoted);
}
