#include "lib/policy/ini_file.h"

#include <iconv.h>
#include <ini.h>
#include <stdarg.h>
#include <wchar.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
	struct ini_file *file;
	FILE *stream;
	iconv_t decoder;
	size_t size;
	int result;
};

int ini_file_refuse(struct ini_file *file, const char *format, ...)
{
	char *text = file->error->text;
	const int length =
		snprintf(text, sizeof(file->error->text), "%.*s:%u: ", PATH_MAX, file->path, file->line);
	va_list arguments;

	file->error->place_length = length - strlen(": ");
	va_start(arguments, format);
	vsnprintf(text + length, sizeof(file->error->text) - length, format, arguments);
	va_end(arguments);
	return -EINVAL;
}

int ini_file_fail(struct ini_file *file, int error)
{
	snprintf(file->error->text, sizeof(file->error->text), "%.*s: %s", PATH_MAX, file->path,
		 strerror(-error));
	file->error->place_length = strnlen(file->path, PATH_MAX);
	return error;
}

char *ini_unquote(char *text)
{
	char *closing = ini_is_quote(*text) ? strchr(text + 1, *text) : NULL;

	if (!closing || closing[1] != '\0')
		return text;
	*closing = '\0';
	return text + 1;
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static bool is_comment_mark(char character)
{
	return character == '#' || character == ';';
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && is_blank(end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

/* What word processors and web pages put in. In a pattern it would look right and never match. */
static const char *describe_deceptive(wchar_t character)
{
	if (character == 0xa0 || character == 0x202f || (character >= 0x2000 && character <= 0x200a))
		return "a typographic space; type a plain one";
	if (character >= 0x2018 && character <= 0x201f)
		return "a typographic quote; type a plain one";
	if ((character < ' ' && character != '\t') || (character >= 0x7f && character < 0xa0) ||
	    (character >= 0x200b && character <= 0x200f) || (character >= 0x2028 && character <= 0x202e) ||
	    (character >= 0x2060 && character <= 0x2069) || character == 0xfeff)
		return "an invisible character; remove it";
	return NULL;
}

/* Comments are exempt, so that they may be in any encoding. */
static int check_characters(struct reader *reader, const char *text)
{
	char *in = (char *)text;

	for (size_t in_left = strlen(text); in_left > 0;) {
		wchar_t character = 0;
		char *out = (char *)&character;
		size_t out_left = sizeof(character);

		iconv(reader->decoder, &in, &in_left, &out, &out_left);
		if (out_left > 0)
			return ini_file_refuse(reader->file,
					       "this line is not UTF-8; save the file as UTF-8");
		const char *cause = describe_deceptive(character);
		if (cause)
			return ini_file_refuse(reader->file, "U+%04X is %s", (unsigned)character, cause);
	}
	return 0;
}

/* Returns 1 for a line, which may end in LF, CRLF or CR, and 0 at the end of the file. */
static int read_line(struct reader *reader, char *line, size_t size)
{
	size_t length = 0;
	int byte;

	reader->file->line++;
	while ((byte = getc(reader->stream)) != EOF) {
		if (++reader->size > INI_FILE_MAX)
			return ini_file_refuse(reader->file, "the file is larger than %d MiB",
					       INI_FILE_MAX >> 20);
		if (byte == '\r' && (byte = getc(reader->stream)) != '\n') {
			ungetc(byte, reader->stream);
			byte = '\n';
		}
		if (byte == '\n')
			break;
		if (byte == '\0')
			return ini_file_refuse(reader->file,
					       "the file is binary or UTF-16; save it as UTF-8 text");
		if (length + 1 == size)
			return ini_file_refuse(reader->file, "the line is longer than %d KiB",
					       INI_LINE_MAX >> 10);
		line[length++] = (char)byte;
	}
	line[length] = '\0';
	if (ferror(reader->stream))
		return ini_file_fail(reader->file, -errno);
	return byte != EOF || length > 0;
}

/* inih would cut a long name short, ignore what follows the bracket and not report an empty section. */
static int take_section(struct reader *reader, char *header)
{
	char *closing = strchr(header, ']');

	if (!closing)
		return ini_file_refuse(reader->file, "the section's name lacks its closing ]");
	const char *rest = trim(closing + 1);
	if (*rest && !is_comment_mark(*rest))
		return ini_file_refuse(reader->file,
				       "'%.60s' follows the section's name; give it its own line", rest);
	*closing = '\0';
	return check_characters(reader, header) ?: reader->file->on_section(reader->file, trim(header + 1));
}

static char *feed_line(char *line, int size, void *context)
{
	struct reader *reader = context;
	const int result = read_line(reader, line, size);

	if (result <= 0) {
		reader->result = result;
		return NULL;
	}
	/* Not only on the first line: files get joined with cat. */
	char *text = trim(strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0
				  ? line + strlen(BYTE_ORDER_MARK)
				  : line);
	if (*text == '[') {
		reader->result = take_section(reader, text);
		*text = '\0';
	}
	return reader->result < 0 ? NULL : memmove(line, text, strlen(text) + 1);
}

/* inih's own inline comments would also cut a value in quotes. */
static int cut_comment(struct reader *reader, struct ini_entry *entry)
{
	for (char *at = entry->value; *at; at++) {
		if (at > entry->value && !is_blank(at[-1]))
			continue;
		if (is_comment_mark(*at)) {
			*at = '\0';
			entry->had_comment = true;
			break;
		}
		if (ini_is_quote(*at) && !(at = strchr(at + 1, *at)))
			return ini_file_refuse(reader->file, "the value of %.60s= lacks its closing quote",
					       entry->key);
	}
	entry->value = trim(entry->value);
	if (*entry->value && entry->value[strlen(entry->value) - 1] == '\\')
		return ini_file_refuse(reader->file,
				       "a value cannot go on in the next line; repeat the key there");
	return 0;
}

static int pass_on_entry(struct reader *reader, struct ini_entry entry)
{
	int result = check_characters(reader, entry.key);

	if (result == 0)
		result = cut_comment(reader, &entry);
	if (result == 0)
		result = check_characters(reader, entry.value);
	return result < 0 ? result : reader->file->on_entry(reader->file, &entry);
}

static int take_entry(void *context, const char *section, const char *key, const char *value)
{
	struct reader *reader = context;
	char *copy = strdup(value);

	(void)section;
	if (copy)
		reader->result = pass_on_entry(reader, (struct ini_entry){ .key = key, .value = copy });
	else
		reader->result = ini_file_fail(reader->file, -ENOMEM);
	free(copy);
	return reader->result == 0;
}

int ini_file_read(struct ini_file *file, FILE *stream)
{
	struct reader reader = { .file = file, .stream = stream, .decoder = iconv_open("WCHAR_T", "UTF-8") };

	if ((intptr_t)reader.decoder == -1)
		return ini_file_fail(file, -errno);
	ini_allow_multiline = false;
	ini_allow_inline_comments = false;
	ini_stop_on_first_error = true;
	ini_use_stack = false;
	ini_allow_realloc = false;
	ini_max_line = ini_initial_alloc = INI_LINE_MAX + 1;

	file->line = 0;
	const int bad_line = ini_parse_stream(feed_line, &reader, take_entry, &reader);
	iconv_close(reader.decoder);
	if (reader.result < 0 || bad_line == 0)
		return reader.result;
	if (bad_line < 0)
		return ini_file_fail(file, -ENOMEM);
	return ini_file_refuse(file,
			       "this line is not Key=Value, a [Section] or a comment that starts with #");
}
