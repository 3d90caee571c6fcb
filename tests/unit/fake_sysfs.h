/* A sysfs tree in a temporary directory, for the tests of drm/. Paths are relative to its top. */
#pragma once

#include "drm/gpu.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

/* Both roots are inside the tree, as "sys" and "proc". */
extern struct gpu_roots fake_roots;

int fake_sysfs_setup(void **state);
int fake_sysfs_teardown(void **state);

/* These make the directories above the path. A link's target is given from the top too, unless absolute. */
__attribute__((format(printf, 2, 3))) void fake_file(const char *text, const char *path_format, ...);
__attribute__((format(printf, 2, 3))) void fake_link(const char *target, const char *path_format, ...);

/* Makes sys/devices/NAME with its nodes, and returns it as gpu_discover() finds it. */
struct gpu fake_gpu(const char *bus, const char *name, const char *driver, int card_minor, int render_minor);
void fake_power_state(const struct gpu *gpu, const char *status);
