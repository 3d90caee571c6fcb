#include "lib/queue/ranges.h"

#include <ctype.h>

static bool take_sign(const char **text, char sign)
{
	if (**text != sign)
		return false;
	(*text)++;
	return true;
}

static bool take_number(const char **text, int64_t *ret)
{
	char *end;

	*text += strspn(*text, " \t\r\n");
	if (!isdigit((unsigned char)**text))
		return false;
	*ret = strtoll(*text, &end, 10);
	*text = end + strspn(end, " \t\r\n");
	return true;
}

bool ranges_next(const char **text, struct range *ret)
{
	if (!take_number(text, &ret->first))
		return false;
	ret->last = ret->first;
	ret->step = 1;
	if (take_sign(text, '-') &&
	    (!take_number(text, &ret->last) || (take_sign(text, ':') && !take_number(text, &ret->step))))
		return false;
	return **text == '\0' || (take_sign(text, ',') && **text != '\0');
}

const char *ranges_check(const char *text)
{
	int64_t count = 0, span = 0;
	struct range range;

	do {
		if (!ranges_next(&text, &range) || range.step == 0)
			return "is not a list of parts; write it like 1-100, 1,3,7-9 or 0-15:4";
		if (range.first > range.last)
			return "has a range that runs backwards";
		if (range.last > LARGEST_PART)
			return "has a number above 999999";
		if ((count += range_count(&range)) > PARTS_PER_JOB)
			return "has more than 10000 parts";
		/* The store walks each range from end to end, whatever its step. */
		if ((span += range.last - range.first) > LARGEST_PART)
			return "has too many long ranges that overlap";
	} while (*text);
	return NULL;
}

bool ranges_include(const char *text, int64_t part)
{
	for (struct range range; ranges_next(&text, &range);)
		if (part >= range.first && part <= range.last && (part - range.first) % range.step == 0)
			return true;
	return false;
}

static void write_range(struct range_writer *writer, const char *end)
{
	if (!writer->stream && !(writer->stream = open_memstream(&writer->text, &writer->size)))
		return;
	if (writer->first < writer->last)
		fprintf(writer->stream, "%" PRId64 "-", writer->first);
	fprintf(writer->stream, "%" PRId64 "%s", writer->last, end);
}

void range_writer_add(struct range_writer *writer, int64_t part)
{
	if (writer->count++ == 0) {
		writer->first = part;
	} else if (part != writer->last + 1) {
		write_range(writer, ",");
		writer->first = part;
	}
	writer->last = part;
}

char *range_writer_finish(struct range_writer *writer)
{
	if (writer->count > 0)
		write_range(writer, "");
	fclose_indirect(&writer->stream);
	return writer->text;
}
