/* usage-records DAYS: adds to the history what twelve programs on two GPUs leave in so many days up to now.
 */
#include "service/usage/recorder.h"

#include <err.h>

#define PROGRAMS 12
/* Older minutes would only make way for these. */
#define RECENT_S (26 * 3600)

int main(int argc, char **argv)
{
	AUTO_CLOSE_DATABASE sqlite3 *database = NULL;
	const int64_t now = time(NULL), first = now - (argc == 2 ? strtol(argv[1], NULL, 10) : 0) * 86400;
	AUTO_FREE struct usage_row *rows =
		calloc(((now - first) / 3600 + RECENT_S / 60 + 2) * PROGRAMS, sizeof(*rows));
	size_t count = 0;

	for (int64_t at = first; rows && at<now; at += now - at> RECENT_S ? 3600 : 60)
		for (int i = 0; i < PROGRAMS; i++, count++) {
			rows[count] = (struct usage_row){
				at, 1000 + i % 3, "", "", { NS_PER_S, 1 << 30, 1000000 }
			};
			snprintf(rows[count].gpu, sizeof(rows->gpu), "0000:0%d:00.0", i % 2);
			snprintf(rows[count].program, sizeof(rows->program), "program-%d", i);
		}

	const int error =
		database_open(USAGE_DATABASE, &database) ?: database_add(database, now_ns(), rows, count);
	if (error || count == 0)
		errx(1, "no records: %s", sqlite3_errstr(error));
	return 0;
}
