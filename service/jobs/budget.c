#include "service/jobs/budget.h"

static int64_t price_ns(int64_t spent_ns)
{
	return spent_ns * 100 / BUDGET_PERCENT;
}

bool budget_admits(const struct budget *budget, uid_t uid, int64_t now_ns)
{
	for (size_t i = 0; i < BUDGET_USERS; i++)
		if (budget->accounts[i].uid == uid &&
		    budget->accounts[i].paid_until_ns - now_ns > price_ns(BUDGET_BURST_NS))
			return false;
	return true;
}

/* The user's own, or else the one that owes least. */
static struct budget_account *find_account(struct budget *budget, uid_t uid)
{
	struct budget_account *least = budget->accounts;

	for (struct budget_account *account = least; account < budget->accounts + BUDGET_USERS; account++) {
		if (account->uid == uid && account->paid_until_ns != 0)
			return account;
		if (account->paid_until_ns < least->paid_until_ns)
			least = account;
	}
	*least = (struct budget_account){ .uid = uid };
	return least;
}

void budget_charge(struct budget *budget, uid_t uid, int64_t spent_ns, int64_t now_ns)
{
	struct budget_account *account = find_account(budget, uid);

	account->paid_until_ns =
		MAX(account->paid_until_ns, now_ns) + price_ns(MAX(spent_ns, BUDGET_LEAST_NS));
}

int64_t budget_clock_ns(void)
{
	return clock() * (NS_PER_S / CLOCKS_PER_SEC);
}
