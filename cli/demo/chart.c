#include "cli/demo/chart.h"

#include "lib/text/message.h"

#define COLUMNS 60

/* A bar reaches a row if the worst frame of its column waited for more than this many quarters of a period.
 */
static const unsigned row_quarters[] = { 256, 64, 16, 4, 3, 2, 0 };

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

	for (size_t row = 0; row < ARRAY_SIZE(row_quarters); row++) {
		const int64_t above_ns = frames->period_ns * row_quarters[row] / 4;
		const char *bar = above_ns >= frames->period_ns ? late_bar : timely_bar;

		fprintf(out, "%5s %4.0f ms %s", above_ns == frames->period_ns ? "late:" : "",
			(double)above_ns / NS_PER_MS, unicode ? "│" : "|");
		for (unsigned column = 0; column < COLUMNS; column++)
			fputs(worst_wait_ns(frames, column) > above_ns ? bar : " ", out);
		fputc('\n', out);
	}
}
