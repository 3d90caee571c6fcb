/* Each takes the arguments from the command's name on, and returns the exit status. */
#pragma once

#include <stdbool.h>

int command_agent(int argc, char **argv);
int command_cancel(int argc, char **argv);
int command_check_config(int argc, char **argv);
int command_clean(int argc, char **argv);
int command_demo(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_incidents(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_log(int argc, char **argv);
int command_pause(int argc, char **argv);
int command_protect(int argc, char **argv);
int command_queue(int argc, char **argv);
int command_queued_job(int argc, char **argv);
int command_read_own_rules(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_retry(int argc, char **argv);
int command_rule(int argc, char **argv);
int command_run(int argc, char **argv);
int command_set(int argc, char **argv);
int command_submit(int argc, char **argv);
int command_wait(int argc, char **argv);
int command_status(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_usage(int argc, char **argv);
int command_top(int argc, char **argv);

/* gpunice pause --device and resume --device */
int pause_device(const char *text, bool pauses);
