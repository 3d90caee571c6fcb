/* For stand-ins of NVIDIA's management library. */
#pragma once

#define EXPORT(name, ...)                                                                                    \
	__attribute__((visibility("default"))) int name(__VA_ARGS__);                                        \
	int name(__VA_ARGS__)

enum {
	SUCCESS = 0,
	UNINITIALIZED = 1,
	INVALID_ARGUMENT = 2,
	NOT_SUPPORTED = 3,
	NOT_FOUND = 6,
	INSUFFICIENT_SIZE = 7,
	DRIVER_NOT_LOADED = 9,
	VERSION_MISMATCH = 25,
};
