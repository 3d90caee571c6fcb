#include "service/jobs/caller.h"

#include "service/jobs/job.h"

#define KNOWN_CALLERS 64
#define AUTO_UNREF_CREDS __attribute__((cleanup(sd_bus_creds_unrefp)))

struct caller {
	char name[32];
	uid_t uid;
	pid_t pid;
};

/* Asking the bus costs a round trip, which a flood must not get for each call. Its names are never reused. */
static int find_caller(sd_bus_message *call, struct caller *ret)
{
	static struct caller known[KNOWN_CALLERS];
	const char *name = sd_bus_message_get_sender(call) ?: "?";
	struct caller *caller = &known[hash_bytes(HASH_START, name, strlen(name)) % KNOWN_CALLERS];
	AUTO_UNREF_CREDS sd_bus_creds *creds = NULL;
	int error;

	if (strcmp(caller->name, name) == 0) {
		*ret = *caller;
		return 0;
	}
	if ((error = sd_bus_query_sender_creds(call, SD_BUS_CREDS_EUID | SD_BUS_CREDS_PID, &creds)) < 0 ||
	    (error = sd_bus_creds_get_euid(creds, &ret->uid)) < 0)
		return error;
	sd_bus_creds_get_pid(creds, &ret->pid);
	*caller = *ret;
	if (!FORMAT_INTO(caller->name, "%s", name))
		caller->name[0] = '\0';
	return 0;
}

int bus_find_caller(sd_bus_message *call, uid_t *ret)
{
	struct caller caller = { .uid = NO_OWNER };
	const int error = find_caller(call, &caller);

	*ret = caller.uid;
	return error;
}

struct reader bus_find_reader(sd_bus_message *call)
{
	struct caller caller = { .uid = NO_OWNER };

	find_caller(call, &caller);
	return reader_of(caller.uid, caller.pid);
}

int call_within_budget(bus_method run, sd_bus_message *call, struct manager *manager, sd_bus_error *error)
{
	uid_t uid;
	int result = bus_find_caller(call, &uid);

	if (result < 0)
		return result;
	if (uid != 0 && !budget_admits(&manager->budget, uid, now_ns()))
		return sd_bus_error_set_const(error, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY_REQUESTS);

	const int64_t start_ns = budget_clock_ns();
	result = run(manager, call, uid, error);
	if (uid != 0)
		budget_charge(&manager->budget, uid, budget_clock_ns() - start_ns, now_ns());
	return result;
}

int bus_read_settings(sd_bus_message *call, struct settings *ret, sd_bus_error *error)
{
	const char *key, *value;
	char cause[SETTING_CAUSE_SIZE];
	int result = sd_bus_message_enter_container(call, 'a', "{ss}");

	*ret = settings_default();
	/* The texts may be of any length, and cutting them could leave an error message that is not UTF-8. */
	while (result > 0 && (result = sd_bus_message_read(call, "{ss}", &key, &value)) > 0) {
		const int setting = setting_find(key);

		if (setting < 0 || settings_has(ret, setting))
			return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS,
						      "a key is no setting, or is repeated");
		if (!settings_assign(ret, setting, value, &origin_of_owner, cause))
			return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS,
						 "the value of %s= is not valid", setting_table[setting].key);
	}
	return result;
}
