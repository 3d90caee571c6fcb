/*
 * Reads a program's source, options and includes for what bears on slicing. It does not evaluate
 * conditionals, so it errs towards running whole. Redefined built-ins are left to epilogue.cl, as
 * hashcat redefines them in branches for other languages.
 */
#pragma once

#include "kernels/control/page.h"
#include "kernels/opencl/outline.h"

enum trait {
	TRAIT_SEES_GROUPS = 1,	    /* its results may depend on the local size */
	TRAIT_SEES_SUB_GROUPS = 2,  /* or on the size of a sub-group */
	TRAIT_READS_FILES = 4,	    /* it may build differently later */
	TRAIT_ALLOWS_VARIABLES = 8, /* by its dialect */
	TRAIT_MAY_HAVE_VARIABLES = 16,
};

struct scan_result {
	enum verdict verdict; /* VERDICT_SLICED if nothing stands in the way */
	unsigned traits;
	struct name_set waiting; /* the kernels whose groups may wait for each other */
};

/* The headers are the texts of those passed to clCompileProgram. */
struct scan_result scan_source(const char *source, const char *options, const char *const *headers,
			       unsigned header_count);

/* What holds for two pieces of code that are linked. */
struct scan_result scan_link(struct scan_result a, struct scan_result b);
