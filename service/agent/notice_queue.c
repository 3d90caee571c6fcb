#include "service/agent/notice_queue.h"

static void copy_text(char *to, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	/* The bus refuses half a character. */
	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	for (size_t i = 0; i < length; i++)
		to[i] = (unsigned char)text[i] < ' ' && text[i] != '\n' ? ' ' : text[i];
	to[length] = '\0';
}

static struct notice *find_place(struct notice_queue *queue, uint64_t id_hash, int64_t now_ns)
{
	struct notice *shared = &queue->notices[NOTICE_QUEUE_SIZE], *oldest = queue->notices;
	unsigned fresh = 0;

	for (struct notice *notice = queue->notices; notice < shared; notice++) {
		if (notice->first_ns && notice->id_hash == id_hash)
			return notice;
		fresh += notice->first_ns && now_ns - notice->first_ns < NOTICE_QUEUE_WINDOW_NS;
		if (notice->last_ns < oldest->last_ns)
			oldest = notice;
	}

	/* A storm stays in the shared notification until it has been quiet for a window. */
	if (shared->first_ns && now_ns - shared->last_ns < NOTICE_QUEUE_WINDOW_NS) {
		shared->hidden += shared->id_hash != id_hash;
		return shared;
	}
	if (shared->first_ns && shared->id_hash == id_hash)
		return shared;
	struct notice *place = fresh < NOTICE_QUEUE_FRESH_MAX ? oldest : shared;
	*place = (struct notice){ .first_ns = now_ns };
	return place;
}

void notice_queue_post(struct notice_queue *queue, const char *id, const char *summary, const char *body,
		       int64_t now_ns)
{
	const uint64_t id_hash = hash_bytes(HASH_START, id, strlen(id));
	struct notice *notice = find_place(queue, id_hash, now_ns);

	copy_text(notice->summary, sizeof(notice->summary), summary);
	copy_text(notice->body, sizeof(notice->body), body);
	notice->id_hash = id_hash;
	notice->last_ns = now_ns;
	notice->is_waiting = true;
}

struct notice *notice_queue_next(struct notice_queue *queue, int64_t now_ns, int64_t *ret_due_ns)
{
	struct notice *next = NULL;

	for (struct notice *notice = queue->notices; notice <= &queue->notices[NOTICE_QUEUE_SIZE]; notice++)
		if (notice->is_waiting && now_ns - notice->last_ns < NOTICE_QUEUE_STALE_NS &&
		    (!next || notice->last_ns < next->last_ns))
			next = notice;
	*ret_due_ns = queue->paid_until_ns - (NOTICE_QUEUE_BURST - 1) * NOTICE_QUEUE_INTERVAL_NS;
	return next;
}

void notice_queue_note_sent(struct notice_queue *queue, struct notice *notice, int64_t now_ns)
{
	notice->is_waiting = false;
	queue->paid_until_ns = MAX(queue->paid_until_ns, now_ns) + NOTICE_QUEUE_INTERVAL_NS;
}

char *notice_render(const struct notice *notice, bool reads_markup)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (const char *c = notice->body; *c; c++)
		if (reads_markup && *c == '&')
			fputs("&amp;", out);
		else if (reads_markup && strchr("<>", *c))
			fputs(*c == '<' ? "&lt;" : "&gt;", out);
		else
			fputc(*c, out);
	if (notice->hidden)
		fprintf(out, "\nAnd %u more; see gpunice incidents.", notice->hidden);
	fclose(out);
	return text;
}
