#include "service/usage/recorder.h"

#include "lib/policy/value.h"
#include "service/jobs/log.h"
#include "service/jobs/slow_call.h"
#include "service/usage/usage.h"

/* A crash loses at most this much. */
#define WRITE_DELAY_NS (45 * NS_PER_S)
#define SOON_NS NS_PER_S
#define DISK_PATIENCE_NS (60 * NS_PER_S)
/* More are dropped, as when the disk has been full for hours. */
#define ROWS_MAX 4096

struct exchange {
	int64_t id;
	size_t count;
	struct usage_row rows[ROWS_MAX];
	bool has_query;
	struct usage_query query;

	int write_error, query_error;
	bool was_damaged;
	char answer[TASK_DATA_SIZE - (1 << 20)];
};

_Static_assert(sizeof(struct exchange) <= TASK_DATA_SIZE, "struct exchange is too large");

static bool is_same_row(const struct usage_row *a, const struct usage_row *b)
{
	return a->time_s / 60 == b->time_s / 60 && a->uid == b->uid && strcmp(a->program, b->program) == 0 &&
	       strcmp(a->gpu, b->gpu) == 0;
}

void recorder_add(struct recorder *recorder, const struct usage_row *row)
{
	timer_set_by(&recorder->timer, now_ns() + (recorder->count == ROWS_MAX / 2 ? 0 : WRITE_DELAY_NS));
	for (size_t i = recorder->sent; i < recorder->count; i++) {
		if (is_same_row(&recorder->rows[i], row)) {
			amount_add(&recorder->rows[i].amount, &row->amount);
			return;
		}
	}

	struct usage_row *rows = recorder->count < ROWS_MAX
					 ? reallocarray(recorder->rows, recorder->count + 1, sizeof(*rows))
					 : NULL;
	if (!rows)
		return;
	recorder->rows = rows;
	rows[recorder->count++] = *row;
}

void recorder_write_soon(struct recorder *recorder)
{
	if (recorder->count > 0)
		timer_set_by(&recorder->timer, now_ns() + SOON_NS);
}

static void prepare_write(void *owner, void *shared)
{
	struct recorder *recorder = owner;
	struct exchange *exchange = shared;

	if (recorder->sent == 0) {
		recorder->sent = recorder->count;
		recorder->id = now_ns();
		timer_stop(&recorder->timer);
	}
	exchange->id = recorder->id;
	exchange->count = recorder->sent;
	exchange->has_query = false;
	if (recorder->sent > 0)
		memcpy(exchange->rows, recorder->rows, recorder->sent * sizeof(*recorder->rows));
}

static void use_database(struct exchange *exchange)
{
	AUTO_CLOSE_DATABASE sqlite3 *database = NULL;
	AUTO_PUT_JSON json_object *answer = NULL;
	const int error = database_open(USAGE_DATABASE, &database);

	exchange->write_error = exchange->query_error = error;
	if (!error && exchange->count > 0)
		exchange->write_error = database_add(database, exchange->id, exchange->rows, exchange->count);
	if (error || !exchange->has_query)
		return;
	exchange->query_error = database_query(database, &exchange->query, &answer);
	if (!FORMAT_INTO(exchange->answer, "%s",
			 json_object_to_json_string_ext(answer, JSON_C_TO_STRING_NOSLASHESCAPE)))
		exchange->query_error = SQLITE_TOOBIG;
}

static bool is_damage(int error)
{
	return error == SQLITE_CORRUPT || error == SQLITE_NOTADB;
}

static void run(void *shared)
{
	struct exchange *exchange = shared;

	use_database(exchange);
	exchange->was_damaged = (is_damage(exchange->write_error) || is_damage(exchange->query_error)) &&
				rename(USAGE_DATABASE, USAGE_DATABASE ".damaged") == 0;
	if (exchange->was_damaged)
		use_database(exchange);
}

static void drop_sent_rows(struct recorder *recorder)
{
	recorder->count -= recorder->sent;
	if (recorder->count > 0) {
		memmove(recorder->rows, recorder->rows + recorder->sent,
			recorder->count * sizeof(*recorder->rows));
	} else {
		free(recorder->rows);
		recorder->rows = NULL;
	}
	recorder->sent = 0;
}

static void finish_write(void *owner, const void *shared)
{
	struct recorder *recorder = owner;
	const struct exchange *exchange = shared;
	const int error = exchange ? exchange->write_error : SQLITE_INTERRUPT;

	if (exchange && exchange->was_damaged)
		log_event(LOG_WARNING, "usage-failed", NO_SUBJECT,
			  "The history of usage was damaged and starts anew; the old one is " USAGE_DATABASE
			  ".damaged");
	if (error && error != recorder->last_error)
		log_event(LOG_WARNING, "usage-failed", NO_SUBJECT, "Cannot write " USAGE_DATABASE ": %s",
			  sqlite3_errstr(error));
	recorder->last_error = error;
	if (!error)
		drop_sent_rows(recorder);
	if (recorder->count > 0)
		timer_set_by(&recorder->timer, now_ns() + WRITE_DELAY_NS);
}

static bool read_query(sd_bus_message *message, struct usage_query *ret)
{
	const char *name = "";
	uint64_t since_us = 0;
	int64_t by = 0;

	sd_bus_message_rewind(message, true);
	sd_bus_message_read(message, "ts", &since_us, &name);
	const bool is_valid = parse_name(name, usage_key_names, USAGE_KEY_COUNT, &by);
	/* A later time has no rows either, and would overflow. */
	*ret = (struct usage_query){ .since_s = (int64_t)MIN(since_us / 1000000, UINT64_C(1) << 40),
				     .now_s = time(NULL),
				     .by = by };
	return is_valid;
}

/* What is still in memory is written first, so the answer is as new as the last reading. */
static void prepare_query(void *owner, void *shared)
{
	const struct slow_call *call = owner;
	struct exchange *exchange = shared;

	prepare_write(recorder_of(call->manager), exchange);
	exchange->has_query = read_query(call->message, &exchange->query);
	exchange->query.reader = call->reader;
}

static void finish_query(void *owner, const void *shared)
{
	struct slow_call *call = owner;
	const struct exchange *exchange = shared;
	const int error = exchange ? exchange->query_error : SQLITE_INTERRUPT;

	finish_write(recorder_of(call->manager), exchange);
	if (error)
		sd_bus_reply_method_errorf(call->message, SD_BUS_ERROR_IO_ERROR, USAGE_DATABASE ": %s",
					   sqlite3_errstr(error));
	else
		sd_bus_reply_method_return(call->message, "s", exchange->answer);
	slow_call_free(call);
}

int usage_answer(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	static const struct task_type type = { prepare_query, run, finish_query };
	struct usage_query query;

	(void)uid;
	if (!read_query(call, &query))
		return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS,
					      "the key is none of program, user and gpu");
	return slow_call_submit(manager, &recorder_of(manager)->helper, &type, call, error);
}

static void on_timer(void *owner)
{
	task_submit(&((struct recorder *)owner)->task);
}

int usage_start(struct manager *manager)
{
	static const struct task_type type = { prepare_write, run, finish_write };
	struct recorder *recorder = recorder_of(manager);

	recorder->started_ns = now_ns();
	helper_init(&recorder->helper, manager->event, DISK_PATIENCE_NS);
	recorder->task = (struct task){ .type = &type, .owner = recorder, .helper = &recorder->helper };
	recorder->timer = timer_make(manager->event, on_timer, recorder);
	return 0;
}

void usage_stop(struct manager *manager)
{
	struct recorder *recorder = recorder_of(manager);
	AUTO_FREE struct exchange *exchange = malloc(sizeof(*exchange));

	helper_close(&recorder->helper);
	/* First those that the helper had, and then the rest. */
	for (int round = 0; exchange && round < 2 && recorder->count > 0; round++) {
		prepare_write(recorder, exchange);
		run(exchange);
		finish_write(recorder, exchange);
	}
}
