/* What --report prints when the job has ended. */
#pragma once

#include "kernels/control/page.h"

void report_print(const struct page *page, int share_asked);
