#include "cli/demo/chart.h"

#include "lib/text/message.h"

#define COLUMNS 60

/* A bar reaches a row if the worst frame of its column waited for longer than this. */
static const struct {
	int64_t above_ns;
	const char *label;
} rows[] = {
	{ NS_PER_S, "1 s" },
	{ 250 * NS_PER_MS, "250 ms" },
	{ 60 * NS_PER_MS, "60 ms" },
	{ FRAME_NS, "late: 17 ms" },
	{ 4 * NS_PER_MS, "4 ms" },
	{ NS_PER_MS, "1 ms" },
	{ 0, "0" },
};

static int64_t worst_wait_ns(const struct frames *frames, unsigned column)
{
	int64_t worst_ns = 0;

	for (unsigned i = column * frames->count / COLUMNS; i < (column + 1) * frames->count / COLUMNS; i++)
		worst_ns = MAX(worst_ns, frames->wait_ns[i]);
	return worst_ns;
}

void chart_print(FILE *out, const struct frames *frames)
{
	const bool unicode = locale_is_utf8();
	const char *late_bar = unicode ? "█" : "#", *timely_bar = unicode ? "░" : "o";

	for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
		const char *bar = rows[row].above_ns >= FRAME_NS ? late_bar : timely_bar;

		fprintf(out, "%13s %s", rows[row].label, unicode ? "│" : "|");
		for (unsigned column = 0; column < COLUMNS; column++)
			fputs(worst_wait_ns(frames, column) > rows[row].above_ns ? bar : " ", out);
		fputc('\n', out);
	}
}
