#pragma once

#include <stdbool.h>

#define POWER_SUPPLIES "/sys/class/power_supply"

/*
 * Whether the machine runs on a battery or a UPS. Firmware may take its time to say, so call it in a helper.
 */
bool battery_is_in_use(const char *power_supplies);
