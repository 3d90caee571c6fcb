/* The environment that brings the layer into a job. */
#pragma once

#include <stdbool.h>

/* A program of its own, so that no other command loads the desktop's libraries. */
#define AGENT_FILE_NAME "gpunice-agent"

/* A file of ours, beside this program or where it is installed. To be freed; NULL after telling the user. */
char *environment_find_file(const char *name);
char *environment_find_layer(void);

/* Puts the layer last in a list of layers, where it sees the program's calls first. To be freed. */
char *environment_layer_list(const char *present, const char *layer_path);

bool environment_enter_job(const char *layer_path, const char *socket_name);

/* Tells the user if neither loader has a driver to load, without loading one. */
void environment_warn_of_no_runtime(void);
