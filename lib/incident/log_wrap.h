/* Joins the pieces of lines that a terminal, a mail program or a web page has wrapped. No I/O here. */
#pragma once

#include "drm/log.h"
#include "lib/incident/log_line.h"

#define LOG_PIECES 12
#define LOG_PIECE_SIZE (2 * GPU_LOG_LINE_SIZE)
/* dmesg and journalctl indent the further lines of a message by the width of its prefix, which is no less. */
#define LOG_CONTINUATION_INDENT 14

struct log_message {
	uint64_t number; /* of its first line */
	struct log_line line;
	enum gpu_log_verdict verdict;
	struct gpu_event event;
	char text[LOG_PIECE_SIZE]; /* joined, with single spaces */
};

typedef void log_wrap_callback(const struct log_message *message, void *context);

/* Set the callback and its context, and leave the rest zero. */
struct log_wrap {
	log_wrap_callback *callback;
	void *context;

	size_t widest;	      /* of the kernel's lines so far */
	size_t deepest_start; /* the indent from which a line only continues another; 0: not known */
	bool names_kernel;    /* the log says who sent its lines */
	size_t first, count;
	struct log_piece {
		struct log_message alone;
		char text[LOG_PIECE_SIZE];
		size_t indent, width;
		bool is_continuation, is_judged;
	} ring[LOG_PIECES];
};

/* Every line comes out, in order, unless it has become part of one before it. */
void log_wrap_add(struct log_wrap *wrap, const char *text, uint64_t number);
void log_wrap_flush(struct log_wrap *wrap);
