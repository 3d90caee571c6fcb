/* Shares the service's time between users, so that one who floods it shuts out only themselves. */
#pragma once

#include "base/base.h"

#define BUDGET_USERS 64
#define BUDGET_PERCENT 25	 /* of the service's time, for each user in the long run */
#define BUDGET_BURST_NS NS_PER_S /* and this much at once */
#define BUDGET_LEAST_NS                                                                                      \
	(2 * NS_PER_MS) /* what a request costs at least, which bounds the queue ahead of others */

/* Starts as all zeroes. */
struct budget {
	struct budget_account {
		uid_t uid;
		int64_t paid_until_ns;
	} accounts[BUDGET_USERS];
};

bool budget_admits(const struct budget *budget, uid_t uid, int64_t now_ns);
void budget_charge(struct budget *budget, uid_t uid, int64_t spent_ns, int64_t now_ns);

/* The clock to measure spent_ns with: a busy machine must not use up anyone's budget. */
int64_t budget_clock_ns(void);
