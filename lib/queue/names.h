/* Where the queue is, on the bus, in systemd and on disk. */
#pragma once

#include "lib/bus/names.h"

#define QUEUE_PATH "/org/gpunice/Queue1"
#define QUEUE_INTERFACE "org.gpunice.Queue1"
#define QUEUE_ERROR_NO_SUCH_JOB QUEUE_INTERFACE ".NoSuchJob"
#define QUEUE_ERROR_REFUSED QUEUE_INTERFACE ".Refused"
#define QUEUE_ERROR_STORAGE QUEUE_INTERFACE ".Storage"

#define QUEUE_SLICE_CGROUP "/gpunice.slice"
#define QUEUE_UNIT_PREFIX "gpu-queue-"
#define QUEUE_UNIT_PATTERN QUEUE_SLICE_CGROUP "/gpunice-*.slice/" QUEUE_UNIT_PREFIX "*.service"
#define QUEUE_RUNNER_COMMAND "queued-job"

#define QUEUE_DIRECTORY "/var/lib/gpunice/queue"
/* Outside it, so that ids go on when it has been set aside. */
#define QUEUE_MARK_PATH QUEUE_DIRECTORY ".mark"
/* systemd makes it for the job's user, below LOGS_ROOT. */
#define QUEUE_LOGS_FORMAT "gpunice/%u"
#define LOGS_ROOT "/var/log/"
