/* Sensors as people, JSON and Prometheus get them. What is missing is never written as 0. */
#pragma once

#include "drm/sensors.h"
#include "lib/policy/value.h"
#include "lib/text/json.h"

#include <stdio.h>

/*
 * As "129 of 250 W", or "129 W" without a limit. Empty if neither is known, and "? of 250 W" if only it is.
 */
struct value_text metric_format(const struct gpu_sensors *sensors, enum gpu_sensor sensor);

/* As "1.5G" or "300M". */
struct value_text metric_format_bytes(int64_t bytes);

/* The sensor's limit or total, if it has one and that is known, or else GPU_SENSOR_UNKNOWN. */
int64_t metric_limit(const struct gpu_sensors *sensors, enum gpu_sensor sensor);

json_object *metrics_to_json(const struct gpu_sensors *sensors);

struct monitor;
void metrics_print_prometheus(const struct monitor *monitor, FILE *out);
