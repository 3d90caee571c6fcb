/*
 * Nothing marks a piece as the rest of a line, and a break may or may not stand for a space. So the ways of
 * joining are tried, and the one that a driver's wording bears out is kept.
 */
#include "lib/incident/log_wrap.h"

#include <ctype.h>

#define PROCESS_NAME_LENGTH 15
/* A GPU's message has begun by then, however long its prefix. */
#define PIECES_OF_PREFIX 3

enum breaks {
	BREAKS_AT_MARGIN, /* the widest lines were cut where they reached it, even within a word */
	BREAKS_BETWEEN_WORDS,
};

static struct log_piece *piece_at(struct log_wrap *wrap, size_t index)
{
	return &wrap->ring[(wrap->first + index) % LOG_PIECES];
}

static void append(char text[LOG_PIECE_SIZE], const char *more)
{
	size_t length = strlen(text);

	for (; *more && length < LOG_PIECE_SIZE - 1; more++) {
		if (!isblank((unsigned char)*more))
			text[length++] = *more;
		else if (length > 0 && text[length - 1] != ' ')
			text[length++] = ' ';
	}
	text[length] = '\0';
}

static void split(struct log_message *message)
{
	size_t length = strlen(message->text);

	while (length > 0 && strchr(" `\"", message->text[length - 1]))
		message->text[--length] = '\0';
	log_line_split(message->text, &message->line);
}

static void judge(const struct log_wrap *wrap, struct log_message *message)
{
	const enum log_sender sender = message->line.sender;

	message->verdict = gpu_log_judge(message->line.message, &message->event);
	/* It may be a forgery, or a program that passes the kernel's lines on. */
	if (sender == SENDER_OTHER || (sender == SENDER_AMBIGUOUS && wrap->names_kernel))
		message->verdict = message->verdict == GPU_LOG_EVENT ? GPU_LOG_SUSPECT : GPU_LOG_NOTHING;
}

static bool ends_in_hyphen(const char *text)
{
	const size_t length = strlen(text);

	return length > 1 && text[length - 1] == '-' && isalnum((unsigned char)text[length - 2]);
}

static void join(struct log_wrap *wrap, size_t count, enum breaks breaks, struct log_message *ret)
{
	const struct log_piece *head = piece_at(wrap, 0);

	ret->number = head->alone.number;
	ret->text[0] = '\0';
	append(ret->text, head->text + head->indent);
	for (size_t i = 1; i < count; i++) {
		const struct log_piece *before = piece_at(wrap, i - 1), *piece = piece_at(wrap, i);
		const bool is_cut = breaks == BREAKS_AT_MARGIN && before->width >= wrap->widest &&
				    !(ends_in_hyphen(before->text) && piece->indent > head->indent + 1);

		append(ret->text, is_cut || ends_in_hyphen(before->text) ? "" : " ");
		append(ret->text, piece->text + (is_cut ? MIN(head->indent, piece->indent) : piece->indent));
	}
	split(ret);
	judge(wrap, ret);
}

static bool is_only_prefix(const struct log_line *line)
{
	const char *wording = line->is_gpus ? gpu_log_wording(line->message) : NULL;

	if (line->is_gpus)
		return wording && !*wording;
	return !line->has_tag && (line->stamp[0] || line->sender != SENDER_UNNAMED);
}

static bool may_continue(const struct log_line *so_far, const struct log_piece *piece)
{
	const struct log_line *line = &piece->alone.line;

	if (piece->is_continuation || !line->is_gpus || is_only_prefix(so_far))
		return true;
	return so_far->is_gpus && !gpu_log_wording(line->message);
}

static bool is_same_event(const struct gpu_event *a, const struct gpu_event *b)
{
	return a->type == b->type && a->reach == b->reach && a->pid == b->pid && a->xid == b->xid &&
	       strcmp(a->engine, b->engine) == 0 && strcmp(a->process, b->process) == 0;
}

/* Returns how many pieces it takes to tell all of their event, or 0 if they have none. */
static size_t find_event(struct log_wrap *wrap, enum breaks breaks, struct log_message *ret)
{
	struct log_message joined;
	size_t needed = 0;

	for (size_t count = 1; count <= wrap->count; count++) {
		if (count > 1 && (!may_continue(&joined.line, piece_at(wrap, count - 1)) ||
				  (!joined.line.is_gpus && count > PIECES_OF_PREFIX)))
			break;
		join(wrap, count, breaks, &joined);
		if (joined.verdict != GPU_LOG_EVENT || (needed && is_same_event(&joined.event, &ret->event)))
			continue;
		/* A name at the end of its line has swallowed the next. */
		if (needed && ret->event.process[0] && strlen(joined.event.process) > PROCESS_NAME_LENGTH)
			continue;
		*ret = joined;
		ret->line.message = ret->text + (joined.line.message - joined.text);
		needed = count;
	}
	return needed;
}

/* A wrong join loses facts, or gives some that the kernel would not write. */
static int count_facts(const struct gpu_event *event)
{
	const int facts = !!event->device[0] + gpu_log_is_pci_address(event->device) + !!event->engine[0] +
			  !!event->process[0] + !!event->pid + event->is_over;

	return facts - (strlen(event->process) > PROCESS_NAME_LENGTH) -
	       (event->type == GPU_EVENT_FAULT && event->xid && !gpu_log_find_xid(event->xid));
}

/* With no wording to go by, a piece that begins like a message is taken for one, unless it lacks a stamp. */
static size_t count_likely_pieces(struct log_wrap *wrap)
{
	const struct log_line *head = &piece_at(wrap, 0)->alone.line;
	size_t count = 1;

	while (count < wrap->count && may_continue(head, piece_at(wrap, count)) &&
	       (head->stamp[0] || !piece_at(wrap, count)->alone.line.has_tag))
		count++;
	return count;
}

/* Returns how many pieces it has used up. */
static size_t emit_joined(struct log_wrap *wrap)
{
	struct log_message cut, spaced, *message = &cut;
	const size_t likely = count_likely_pieces(wrap);
	const size_t used_spaced = find_event(wrap, BREAKS_BETWEEN_WORDS, &spaced);
	size_t used = find_event(wrap, BREAKS_AT_MARGIN, &cut);

	if (used_spaced && (!used || count_facts(&spaced.event) > count_facts(&cut.event))) {
		message = &spaced;
		used = used_spaced;
	}
	if (!used)
		join(wrap, likely, BREAKS_BETWEEN_WORDS, message);
	if (!used && piece_at(wrap, 0)->is_judged)
		message->verdict = GPU_LOG_NOTHING;
	for (size_t i = 1; i < likely && (message->line.is_gpus || message->verdict != GPU_LOG_NOTHING); i++)
		piece_at(wrap, i)->is_judged = true;
	wrap->callback(message, wrap->context);
	return MAX(used, 1);
}

static void emit_first(struct log_wrap *wrap)
{
	struct log_piece *head = piece_at(wrap, 0);
	const struct log_line *line = &head->alone.line;
	size_t used = 1;

	/* With no stamps, trying to join the lines of all other drivers would take most of the time. */
	if (wrap->count > 1 && !head->is_continuation &&
	    (line->is_gpus || line->stamp[0] || !line->has_tag)) {
		used = emit_joined(wrap);
	} else {
		judge(wrap, &head->alone);
		if (head->is_judged && head->alone.verdict != GPU_LOG_EVENT)
			head->alone.verdict = GPU_LOG_NOTHING;
		wrap->callback(&head->alone, wrap->context);
	}
	wrap->first = (wrap->first + used) % LOG_PIECES;
	wrap->count -= used;
}

void log_wrap_flush(struct log_wrap *wrap)
{
	while (wrap->count > 0)
		emit_first(wrap);
}

static void fill_piece(struct log_piece *piece, const char *text, size_t length, uint64_t number)
{
	*(char *)mempcpy(piece->text, text, MIN(length, LOG_PIECE_SIZE - 1)) = '\0';
	piece->indent = strspn(piece->text, LOG_QUOTING);
	piece->is_judged = false;
	piece->width = 0;
	for (const char *at = piece->text; *at; at++)
		piece->width += (*at & 0xc0) != 0x80;
	piece->alone.number = number;
	piece->alone.text[0] = '\0';
	append(piece->alone.text, piece->text + piece->indent);
	split(&piece->alone);
}

static void add_piece(struct log_wrap *wrap, const char *text, size_t length, uint64_t number)
{
	if (wrap->count == LOG_PIECES)
		emit_first(wrap);

	/* Emitting leaves its place in the ring as it is. */
	struct log_piece *piece = piece_at(wrap, wrap->count);
	struct log_line *line = &piece->alone.line;

	fill_piece(piece, text, length, number);
	piece->is_continuation = wrap->deepest_start && piece->indent >= wrap->deepest_start;
	/* Anyone can log a message whose second line looks like the kernel's. */
	if (piece->is_continuation)
		*line = (struct log_line){ .message = line->message, .sender = SENDER_OTHER };
	else if (line->stamp[0] || !piece->alone.text[0] ||
		 (line->sender == SENDER_KERNEL && !wrap->deepest_start))
		log_wrap_flush(wrap);
	if (line->stamp[0])
		wrap->deepest_start = piece->indent + LOG_CONTINUATION_INDENT;
	if (line->stamp[0] || line->is_gpus)
		wrap->widest = MAX(wrap->widest, piece->width);
	wrap->names_kernel |= line->sender == SENDER_KERNEL;
	wrap->count += piece->alone.text[0] != '\0';
}

/* Only a line with no sender can be several of dmesg's, since others may quote one. */
static const char *find_next_line(const char *text)
{
	const char *start = text + strspn(text, LOG_QUOTING), *next = log_line_find_next(start);
	char first[LOG_PIECE_SIZE];
	struct log_line line;

	if (!next || *start != '[')
		return NULL;
	*(char *)mempcpy(first, start, MIN((size_t)(next - start), sizeof(first) - 1)) = '\0';
	log_line_split(first, &line);
	return line.sender == SENDER_UNNAMED && line.stamp[0] && line.message[0] ? next : NULL;
}

void log_wrap_add(struct log_wrap *wrap, const char *text, uint64_t number)
{
	for (const char *next; (next = find_next_line(text)); text = next)
		add_piece(wrap, text, next - text, number);
	add_piece(wrap, text, strlen(text), number);
}
