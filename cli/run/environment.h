/* The environment that brings the layer into a job. */
#pragma once

#include <stdbool.h>

/* Returns the layer's path, to be freed, or NULL after telling the user why not. */
char *environment_find_layer(void);

/* Puts the layer last in a list of layers, where it sees the program's calls first. To be freed. */
char *environment_layer_list(const char *present, const char *layer_path);

bool environment_enter_job(const char *layer_path, const char *socket_name);

/* Tells the user if the OpenCL loader has no runtime to load, without loading one. */
void environment_warn_of_no_runtime(void);
