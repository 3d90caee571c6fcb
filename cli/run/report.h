/* What --report prints and --report-json writes when the job has ended. */
#pragma once

#include "kernels/control/page.h"

struct report {
	bool prints;
	FILE *json; /* NULL: not asked for */
};

/* Opens the file before the job starts, so that a wrong path costs no work. False after telling the user. */
bool report_open(struct report *ret, bool prints, const char *json_path);
void report_write(const struct report *report, const struct page *page);
