/* The service's state as JSON, which docs/dbus.md describes. */
#pragma once

#include "service/common/json.h"
#include "service/daemon/job.h"

/* As in /proc, the path of a program is for its owner and for root. */
json_object *describe_manager(struct manager *manager, uid_t reader);
