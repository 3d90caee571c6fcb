#include "service/queue/dependencies.h"

#define IS_UNFINISHED "EXISTS (SELECT 1 FROM parts INDEXED BY unfinished WHERE job = needs AND ended IS NULL)"
#define LACKS_SUCCESS                                                                                        \
	"EXISTS (SELECT 1 FROM parts INDEXED BY unsuccessful WHERE job = needs AND state != 'done')"

enum part_state dependencies_judge(struct store *store, int64_t job)
{
	if (EXECUTE(store,
		    "SELECT 1 FROM dependencies WHERE job = ?1 AND (lost OR (NOT " IS_UNFINISHED
		    " AND " LACKS_SUCCESS "))",
		    job))
		return PART_SKIPPED;
	return EXECUTE(store, "SELECT 1 FROM dependencies WHERE job = ?1 AND " IS_UNFINISHED, job)
		       ? PART_WAITING
		       : PART_QUEUED;
}

/* Returns whether any part has changed. */
static bool settle_parts(struct store *store, int64_t job, int64_t now_s)
{
	const enum part_state state = dependencies_judge(store, job);

	return EXECUTE_WITH(store,
			    "UPDATE parts SET ended = iif(?2, ?3, NULL), state = :state"
			    " WHERE job = ?1 AND state IN ('waiting', 'skipped') AND state != :state",
			    TEXTS(part_state_names[state]), job, part_has_ended(state), now_s) &&
	       EXECUTE(store, "UPDATE jobs SET reported = 0 WHERE id = ?1", job);
}

void dependencies_settle(struct store *store, int64_t job, int64_t now_s)
{
	AUTO_QUERY struct query followers = QUERY(store, "SELECT job FROM dependencies WHERE needs = ?1");
	AUTO_FREE int64_t *changed = NULL;
	size_t count = 0;

	for (;; job = changed[--count]) {
		query_bind_number(&followers, 1, job);
		while (query_next(&followers)) {
			const int64_t follower = query_number(&followers, 0);

			if (!settle_parts(store, follower, now_s))
				continue;
			int64_t *more = reallocarray(changed, count + 1, sizeof(*more));
			if (more)
				(changed = more)[count++] = follower;
			else
				store_fail(store, -ENOMEM);
		}
		if (count == 0)
			return;
	}
}

int64_t dependencies_forget(struct store *store, int64_t job)
{
	EXECUTE(store, "UPDATE dependencies SET lost = " LACKS_SUCCESS " WHERE needs = ?1", job);
	return EXECUTE(store, "DELETE FROM dependencies WHERE job = ?1", job);
}
