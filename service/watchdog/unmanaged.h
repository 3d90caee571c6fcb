/*
 * An OpenCL program that has no rule and starves the desktop. gpunice only names it, with the rule it needs.
 */
#pragma once

#include "service/jobs/job_gpu.h"
#include "service/watchdog/watch.h"

#define UNMANAGED_RULE_SIZE 320

/* Whether its time on this GPU is worth measuring. */
bool job_may_starve_desktop(const struct job *job, const struct device *device);
bool unmanaged_wants_usage(const struct job_gpu *job_gpu);
void unmanaged_take_reading(struct job_gpu *job_gpu, const struct throttle_reading *reading);

/* Once the canary that it caused has answered, or starved. */
void unmanaged_judge(const struct client *client, struct watch *watch);

/* `deed` follows "has no rule, shares GPU X with the desktop and". */
void unmanaged_report(const struct client *client, struct watch *watch, const char *deed);

/* Lines for an INI file. Whatever the names hold, they give a rule that matches and does no more. */
void unmanaged_write_rule(const char *executable, const char *command_line, char ret[UNMANAGED_RULE_SIZE]);
