/* Calls to the service. Each tells the user why if it fails. */
#pragma once

#include "lib/bus/names.h"
#include "lib/text/json.h"

#include <systemd/sd-bus.h>

/* The exit status of a command that needs the service and does not find it, as in systemctl status. */
#define EXIT_NO_SERVICE 3

/* A little longer than the service waits for a password to be typed. */
#define SERVICE_TIMEOUT_US (130 * UINT64_C(1000000))

/* These return an exit status. */
int service_connect(sd_bus **ret);
int service_describe(sd_bus *bus, json_object **ret);

/* `failure` is what could not be done, as in "cannot pause 42". ret_reply may be NULL. */
int service_call(sd_bus *bus, sd_bus_message *call, const char *failure, sd_bus_message **ret_reply);
int service_explain(int result, const sd_bus_error *error, const char *failure);

/* NULL if memory is short, which service_call() then reports. */
sd_bus_message *service_new_call(sd_bus *bus, const char *method);
