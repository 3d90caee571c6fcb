#include "lib/incident/owners.h"

#define PROGRAMS_PER_OWNER 4
#define ANY_PID 0

/* Reads one "uid:pid". */
static bool next_pair(const char **cursor, uid_t *ret_uid, pid_t *ret_pid)
{
	char *end;

	*ret_uid = (uid_t)strtoul(*cursor, &end, 10);
	if (*end != ':')
		return false;
	*ret_pid = (pid_t)strtol(end + 1, &end, 10);
	*cursor = end;
	return true;
}

/* Among the pairs before `end`, which may be NULL. */
static unsigned count_pairs(const struct incident *incident, const char *end, uid_t uid, pid_t pid)
{
	const char *cursor = incident->owners;
	unsigned count = 0;
	uid_t owner;

	for (pid_t owned; cursor != end && next_pair(&cursor, &owner, &owned);)
		count += owner == uid && (pid == ANY_PID || owned == pid);
	return count;
}

void incident_add_owner(struct incident *incident, uid_t uid, pid_t pid)
{
	const size_t length = strlen(incident->owners);
	char pair[32];

	snprintf(pair, sizeof(pair), "%s%u:%d", length ? " " : "", uid, pid);
	if (!count_pairs(incident, NULL, uid, pid) && length + strlen(pair) < sizeof(incident->owners) &&
	    (pid == incident->pid || count_pairs(incident, NULL, uid, ANY_PID) < PROGRAMS_PER_OWNER))
		memcpy(incident->owners + length, pair, strlen(pair) + 1);
}

bool incident_next_owner(const struct incident *incident, const char **cursor, uid_t *ret)
{
	for (pid_t pid; next_pair(cursor, ret, &pid);)
		if (count_pairs(incident, *cursor, *ret, ANY_PID) == 1)
			return true;
	return false;
}

/* They are "name (pid 1), name (pid 2)". A name can imitate that, but so shows only itself to another user.
 */
static void narrow_holders(struct incident *incident, uid_t uid)
{
	char all[sizeof(incident->holders)], *out = incident->holders;

	memcpy(all, incident->holders, sizeof(all));
	for (const char *entry = all, *mark; (mark = strstr(entry, " (pid "));) {
		char *end;
		const pid_t pid = (pid_t)strtol(mark + strlen(" (pid "), &end, 10);

		end += *end == ')';
		if (pid > 0 && count_pairs(incident, NULL, uid, pid))
			out = mempcpy(out, entry, end - entry);
		entry = end;
	}
	*out = '\0';
	if (strncmp(incident->holders, ", ", 2) == 0)
		memmove(incident->holders, incident->holders + 2, strlen(incident->holders) - 1);
}

bool incident_narrow_to_owner(struct incident *incident, uid_t uid, bool names_are_public)
{
	const bool owns_named = incident->pid > 0 && count_pairs(incident, NULL, uid, incident->pid);
	const bool owns_any = count_pairs(incident, NULL, uid, ANY_PID);

	narrow_holders(incident, uid);
	incident->owners[0] = '\0';
	if (!owns_named)
		incident->kernel[0] = '\0';
	if (!owns_named && !names_are_public) {
		incident->process[0] = '\0';
		incident->pid = 0;
	}
	return owns_any;
}
