/* What the service's D-Bus interfaces share. Functions return negative errno. */
#pragma once

#include "service/jobs/manager.h"
#include "service/jobs/reader.h"

#define TOO_MANY_REQUESTS "this user has sent too many requests; try again in a moment"

typedef int (*bus_method)(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error);

int bus_find_caller(sd_bus_message *call, uid_t *ret);
struct reader bus_find_reader(sd_bus_message *call);
int call_within_budget(bus_method run, sd_bus_message *call, struct manager *manager, sd_bus_error *error);

/* Enters an a{ss}, and reads it to its end. */
int bus_read_settings(sd_bus_message *call, struct settings *ret, sd_bus_error *error);
