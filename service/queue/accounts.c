/* A uid can pass from a deleted user to a new one. The name tells them apart. */
#include "service/jobs/log.h"
#include "service/queue/private.h"

#include <pwd.h>

bool account_check(struct queue *queue, uid_t uid)
{
	const struct passwd *user = getpwuid(uid);
	const enum account_state account =
		jobdb_note_account(&queue->store, uid, user ? user->pw_name : "", time(NULL));

	if (account == ACCOUNT_REPLACED && !*queue->store.failure) {
		log_event(
			LOG_WARNING, "queued-jobs-disowned", NO_SUBJECT,
			"The uid %u is another user's now, so its earlier jobs are cancelled and left to root",
			uid);
		queue->runs_are_stale = true;
		queue_advance_by(queue, now_ns());
	}
	return account != ACCOUNT_MISSING;
}

void accounts_check_all(struct queue *queue)
{
	AUTO_QUERY struct query query = QUERY(&queue->store, "SELECT uid FROM users");

	while (query_next(&query))
		account_check(queue, query_number(&query, 0));
}
