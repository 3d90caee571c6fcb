/* Which jobs wait for which. Call these within a transaction. */
#pragma once

#include "lib/queue/outcome.h"
#include "service/queue/store.h"

/* What a part of the job is to be, by the jobs that it comes after: queued, waiting or skipped. */
enum part_state dependencies_judge(struct store *store, int64_t job);

/* After a change of a job: lets go, skips or brings back those that come after it, at any remove. */
void dependencies_settle(struct store *store, int64_t job, int64_t now_s);

/* Before a job is deleted. Returns how many it came after. */
int64_t dependencies_forget(struct store *store, int64_t job);
