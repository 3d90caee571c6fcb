/* BOINC's app_config.xml, which says how many tasks of an application share a GPU. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct boinc_app {
	char name[256];
	char project_directory[PATH_MAX];
};

/* From the init_data.xml that the client leaves in a task's directory. False if that cannot be read. */
bool boinc_app_read(const char *task_directory, struct boinc_app *ret);

void app_config_print(FILE *out, const char *app_name, unsigned tasks_per_gpu, double cores_per_task);
