#include "service/agent/board.h"

#include <string.h>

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

static struct notice *find_place(struct board *board, uint64_t id_hash, int64_t now_ns)
{
	struct notice *shared = &board->notices[BOARD_SIZE], *oldest = board->notices;
	unsigned fresh = 0;

	for (struct notice *notice = board->notices; notice < shared; notice++) {
		if (notice->first_ns && notice->id_hash == id_hash)
			return notice;
		fresh += notice->first_ns && now_ns - notice->first_ns < BOARD_WINDOW_NS;
		if (notice->last_ns < oldest->last_ns)
			oldest = notice;
	}

	/* A storm stays in the shared notification until it has been quiet for a window. */
	if (shared->first_ns && now_ns - shared->last_ns < BOARD_WINDOW_NS) {
		shared->hidden += shared->id_hash != id_hash;
		return shared;
	}
	if (shared->first_ns && shared->id_hash == id_hash)
		return shared;
	struct notice *place = fresh < BOARD_FRESH_MAX ? oldest : shared;
	*place = (struct notice){ .first_ns = now_ns };
	return place;
}

void board_post(struct board *board, const char *id, const char *summary, const char *body, int64_t now_ns)
{
	const uint64_t id_hash = hash_bytes(HASH_START, id, strlen(id));
	struct notice *notice = find_place(board, id_hash, now_ns);

	copy_text(notice->summary, sizeof(notice->summary), summary);
	copy_text(notice->body, sizeof(notice->body), body);
	notice->id_hash = id_hash;
	notice->last_ns = now_ns;
	notice->is_waiting = true;
}

struct notice *board_next(struct board *board, int64_t now_ns, int64_t *ret_due_ns)
{
	struct notice *next = NULL;

	for (struct notice *notice = board->notices; notice <= &board->notices[BOARD_SIZE]; notice++)
		if (notice->is_waiting && now_ns - notice->last_ns < BOARD_STALE_NS &&
		    (!next || notice->last_ns < next->last_ns))
			next = notice;
	*ret_due_ns = board->paid_until_ns - (BOARD_BURST - 1) * BOARD_INTERVAL_NS;
	return next;
}

void board_note_sent(struct board *board, struct notice *notice, int64_t now_ns)
{
	notice->is_waiting = false;
	board->paid_until_ns = MAX(board->paid_until_ns, now_ns) + BOARD_INTERVAL_NS;
}

char *notice_render(const struct notice *notice, bool reads_markup)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (const char *c = notice->body; *c; c++)
		if (reads_markup && strchr("&<>", *c))
			fputs(*c == '&' ? "&amp;" : *c == '<' ? "&lt;" : "&gt;", out);
		else
			fputc(*c, out);
	if (notice->hidden)
		fprintf(out, "\nAnd %u more; see gpunice incidents.", notice->hidden);
	fclose(out);
	return text;
}
