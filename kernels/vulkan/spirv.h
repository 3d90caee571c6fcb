/* Reads a compute shader, and gives it a fixed number of groups. It trusts nothing in the code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

struct spirv {
	size_t count;
	uint32_t words[];
};

struct shader {
	uint64_t group_items; /* 1 if that cannot be worked out */
	bool may_wait;	      /* its groups, for each other */
	bool reads_group_count;
};

/* A copy, to be freed, or NULL. */
struct spirv *spirv_new(const uint32_t *words, size_t bytes);

/* False if the code is malformed. */
bool spirv_read(const struct spirv *code, const VkSpecializationInfo *specialization, struct shader *ret);

/*
 * In a part of a dispatch, the NumWorkgroups built-in gives the part's size. Returns a copy, to be freed, in
 * which it is a private variable that holds `groups`; NULL if the code uses it in a way that forbids this.
 */
struct spirv *spirv_fix_group_count(const struct spirv *code, const uint32_t groups[3]);
