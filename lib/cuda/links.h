/*
 * The directory that brings the CUDA front end into programs that have it on LD_LIBRARY_PATH. There
 * libcuda.so.1 is a link to the front end, which finds the driver and the core by two more links beside it.
 */
#pragma once

#include <stdbool.h>

/* The driver that a program with our environment would load without us. To be freed; NULL if there is none.
 */
char *cuda_find_driver(void);

/* A library path without such directories. To be freed. */
char *cuda_strip_library_path(const char *list);

/* Makes the links in a directory, or mends them, while programs may be using it. Returns negative errno. */
int cuda_make_links(const char *directory, const char *driver, const char *layer_directory);

/* Programs then go straight to the driver. */
void cuda_remove_links(const char *directory);

/* Of the service's directory, CUDA_DIRECTORY. */
bool cuda_service_has_links(void);
bool cuda_service_is_on_path(void);
