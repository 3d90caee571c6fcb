/* C's standard headers, and small helpers with no dependency beyond libc. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define DEVICES_MAX 32
#define PCI_ADDRESS_SIZE 16

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

#define AUTO_FREE __attribute__((cleanup(free_indirect)))
#define AUTO_CLOSE __attribute__((cleanup(close_indirect)))
#define AUTO_FCLOSE __attribute__((cleanup(fclose_indirect)))

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void fclose_indirect(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline struct timespec timespec_from_ns(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S };
}

static inline void sleep_ns(int64_t ns)
{
	const struct timespec length = timespec_from_ns(MAX(ns, 0));

	nanosleep(&length, NULL);
}

static inline unsigned bit_width(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

/* For what loads into programs: built with glibc 2.38 or later, strtoul() needs that version. */
static inline unsigned leading_number(const char *text)
{
	unsigned number = 0;

	while (*text >= '0' && *text <= '9')
		number = number * 10 + (*text++ - '0');
	return number;
}

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* 64-bit FNV-1a. Pass HASH_START, or an earlier result to go on from it. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

/* Likewise for one number, and quicker. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

/* A snprintf that fails where the text would be cut. */
#define FORMAT_INTO(array, ...) ((size_t)snprintf(array, sizeof(array), __VA_ARGS__) < sizeof(array))
