/* Which notices the desktop gets to see, and when. */
#pragma once

#include "base/base.h"

#define NOTICE_QUEUE_SIZE 16
#define NOTICE_QUEUE_FRESH_MAX 4 /* notifications of their own in a window; later notices share one */
#define NOTICE_QUEUE_WINDOW_NS (60 * NS_PER_S)
#define NOTICE_QUEUE_BURST 10 /* sends at once, replacements included, and then one in each interval */
#define NOTICE_QUEUE_INTERVAL_NS (10 * NS_PER_S)
#define NOTICE_QUEUE_STALE_NS (600 * NS_PER_S) /* after which a notice that could not be shown is dropped */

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
struct notice_queue {
	struct notice notices[NOTICE_QUEUE_SIZE + 1]; /* the last is the shared one */
	int64_t paid_until_ns;
};

/* The texts are UTF-8. They are cut to fit, and control characters but newlines become spaces. */
void notice_queue_post(struct notice_queue *queue, const char *id, const char *summary, const char *body,
		       int64_t now_ns);

/* The notice that has waited longest, or NULL. It may be sent from *ret_due_ns on. */
struct notice *notice_queue_next(struct notice_queue *queue, int64_t now_ns, int64_t *ret_due_ns);
void notice_queue_note_sent(struct notice_queue *queue, struct notice *notice, int64_t now_ns);

/* The body as a server is to get it. To be freed. */
char *notice_render(const struct notice *notice, bool reads_markup);
