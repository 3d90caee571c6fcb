#include "kernels/control/turn_table.h"

#include "kernels/control/page.h"

#include <sys/shm.h>
#include <sys/stat.h>

#define ALL_USERS 0666
#define ONE_USER 0600
/* A user's table may be removed just as a process finds it. */
#define LOOK_AGAIN_NS NS_PER_S

static struct turn_table *table;
static _Atomic int table_id = -1;

static void *attach(int id)
{
	void *memory = shmat(id, NULL, 0);

	return (intptr_t)memory == -1 ? NULL : memory;
}

/* 0 is a lawful id, so numbers are one higher. */
int turn_table_create(void)
{
	const int id = shmget(IPC_PRIVATE, sizeof(*table), ALL_USERS);
	const bool is_mapped = attach(id);

	/* Linux still lets others attach it by its id. */
	shmctl(id, IPC_RMID, NULL);
	return is_mapped ? id + 1 : 0;
}

/* In another IPC namespace an id means something else, and anyone can take a key. */
static bool is_table(int id, bool is_users)
{
	struct shmid_ds status;

	return shmctl(id, IPC_STAT, &status) == 0 && status.shm_segsz == sizeof(*table) &&
	       (status.shm_perm.mode & ALL_USERS) == (is_users ? ONE_USER : ALL_USERS) &&
	       (!is_users || (status.shm_perm.cuid == geteuid() && status.shm_perm.__key != IPC_PRIVATE));
}

static int find_id(int number)
{
	struct stat namespace = { 0 };

	if (number > 0 && (is_table(number - 1, false) || is_table(number - 1, true)))
		return number - 1;
	/* The same uid in another user namespace is another user, whose key we must not take. */
	stat("/proc/self/ns/user", &namespace);
	const uint64_t name =
		hash_mix(hash_mix(hash_mix(HASH_START, PAGE_VERSION), geteuid()), namespace.st_ino);
	const int id = shmget((key_t)(name >> 33), sizeof(*table), IPC_CREAT | ONE_USER);
	return is_table(id, true) ? id : -1;
}

__attribute__((destructor)) static void remove_if_last(void)
{
	struct shmid_ds status;

	if (table_id >= 0 && shmctl(table_id, IPC_STAT, &status) == 0 && status.shm_nattch == 1)
		shmctl(table_id, IPC_RMID, NULL);
}

struct turn_table *turn_table_find(int number, int64_t now_ns)
{
	static int64_t next_look_ns;
	static int last_number;

	if (number == last_number && now_ns < next_look_ns)
		return table;
	last_number = number;
	next_look_ns = now_ns + LOOK_AGAIN_NS;

	const int id = find_id(number);
	if (id != table_id) {
		remove_if_last();
		if (table)
			shmdt(table);
		table = attach(id);
		table_id = table ? id : -1;
	}
	return table;
}

int turn_table_find_own(void)
{
	turn_table_find(0, now_ns());
	return table_id + 1;
}
