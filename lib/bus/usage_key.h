/* What the Usage call can add up by. */
#pragma once

enum usage_key {
	USAGE_BY_PROGRAM,
	USAGE_BY_USER,
	USAGE_BY_GPU,
	USAGE_KEY_COUNT,
};

static const char *const usage_key_names[USAGE_KEY_COUNT] = { "program", "user", "gpu" };
