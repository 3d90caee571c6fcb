/*
 * Reads a program's source, options and includes for what bears on slicing. It does not evaluate
 * conditionals, so it errs towards running whole. Redefined built-ins are left to epilogue.cl.
 */
#pragma once

#include "kernels/control/page.h"

enum trait {
	TRAIT_GROUPS_MAY_WAIT = 1, /* atomics or volatile */
	TRAIT_SEES_GROUPS = 2,	   /* its results may depend on the local size */
};

struct scan_result {
	enum verdict verdict; /* VERDICT_SLICED if nothing stands in the way */
	unsigned traits;
};

/* The headers are the texts of those passed to clCompileProgram. */
struct scan_result scan_source(const char *source, const char *options, const char *const *headers,
			       unsigned header_count);

/* What holds for two pieces of code together. */
struct scan_result scan_merge(struct scan_result a, struct scan_result b);
