/* What a monitor says of itself. The kernel keeps a copy that anyone may read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The highest refresh rate of its modes, or 0. The data may be cut short, or be rubbish. */
unsigned edid_highest_hz(const uint8_t *edid, size_t size);
