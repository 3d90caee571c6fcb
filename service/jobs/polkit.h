/* Asks polkit about the sender of a call, without holding up the service while a password is typed. */
#pragma once

#include "service/jobs/caller.h"

#define ACTION_SUBMIT "org.gpunice.submit"
#define ACTION_RAISE "org.gpunice.raise"
#define ACTION_MANAGE_OTHERS "org.gpunice.manage-others"
#define ACTION_RESUME_DEVICE "org.gpunice.resume-device"

/*
 * If polkit agrees, and the process that the call is about, if any, is still there, the handler gets the
 * call again, as if from root. Otherwise the caller gets the refusal.
 */
int polkit_ask(struct manager *manager, sd_bus_message *call, uid_t uid, const char *action,
	       const char *refusal, const struct process *about, bus_method handler);
