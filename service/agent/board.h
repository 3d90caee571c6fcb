/* Which notices the desktop gets to see, and when. */
#pragma once

#include "base/base.h"

#define BOARD_SIZE 16
#define BOARD_FRESH_MAX 4 /* notifications of their own in a window; later notices share one */
#define BOARD_WINDOW_NS (60 * NS_PER_S)
#define BOARD_BURST 10 /* sends at once, replacements included, and then one in each interval */
#define BOARD_INTERVAL_NS (10 * NS_PER_S)
#define BOARD_STALE_NS (600 * NS_PER_S) /* after which a notice that could not be shown is dropped */

#define NOTICE_SUMMARY_SIZE 256
#define NOTICE_BODY_SIZE 2048

struct notice {
	uint64_t id_hash;
	char summary[NOTICE_SUMMARY_SIZE], body[NOTICE_BODY_SIZE];
	unsigned hidden; /* how many earlier notices this one stands for */
	bool is_waiting;
	int64_t first_ns, last_ns; /* 0: the place is free */

	/* Which notification shows it. A number means something only to the server that gave it. */
	uint64_t server_hash;
	uint32_t number;
};

/* Starts as all zeroes. */
struct board {
	struct notice notices[BOARD_SIZE + 1]; /* the last is the shared one */
	int64_t paid_until_ns;
};

/* The texts are UTF-8. They are cut to fit, and control characters but newlines become spaces. */
void board_post(struct board *board, const char *id, const char *summary, const char *body, int64_t now_ns);

/* The notice that has waited longest, or NULL. It may be sent from *ret_due_ns on. */
struct notice *board_next(struct board *board, int64_t now_ns, int64_t *ret_due_ns);
void board_note_sent(struct board *board, struct notice *notice, int64_t now_ns);

/* The body as a server is to get it. To be freed. */
char *notice_render(const struct notice *notice, bool reads_markup);
