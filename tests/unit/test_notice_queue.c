#include "service/agent/notice_queue.h"
#include "tests/unit/unit.h"

#define START_NS (1000 * NS_PER_S)

static struct notice_queue queue;

static int clear(void **state)
{
	(void)state;
	memset(&queue, 0, sizeof(queue));
	return 0;
}

/* Sends what is due, as a server that numbers its notifications would get it. */
static unsigned drain(int64_t now, unsigned *opened)
{
	unsigned sent = 0;
	int64_t due_ns;

	for (struct notice *notice; (notice = notice_queue_next(&queue, now, &due_ns)) && due_ns <= now;
	     sent++) {
		notice_queue_note_sent(&queue, notice, now);
		notice->number = notice->number ?: ++*opened;
	}
	return sent;
}

TEST(an_hour_of_storm_opens_five_notifications_and_ends_with_the_last_notice)
{
	const int64_t end_ns = START_NS + 3600 * NS_PER_S;
	unsigned sent = 0, opened = 0, count = 0;
	char id[16];

	for (int64_t now = START_NS; now < end_ns; now += 100 * NS_PER_MS) {
		snprintf(id, sizeof(id), "%u", ++count);
		notice_queue_post(&queue, id, id, "", now);
		sent += drain(now, &opened);
	}
	assert_int_equal(opened, NOTICE_QUEUE_FRESH_MAX + 1);
	assert_in_range(sent, 360, 360 + NOTICE_QUEUE_BURST);
	assert_int_equal(drain(end_ns + NOTICE_QUEUE_INTERVAL_NS, &opened), 1);
	assert_string_equal(queue.notices[NOTICE_QUEUE_SIZE].summary, id);
	assert_int_equal(queue.notices[NOTICE_QUEUE_SIZE].hidden, count - NOTICE_QUEUE_FRESH_MAX - 1);

	notice_queue_post(&queue, "calm", "", "", end_ns + NOTICE_QUEUE_WINDOW_NS);
	drain(end_ns + NOTICE_QUEUE_WINDOW_NS, &opened);
	assert_int_equal(opened, NOTICE_QUEUE_FRESH_MAX + 2);
}

TEST(notices_that_are_far_apart_each_get_a_notification)
{
	unsigned opened = 0;

	for (char i = 1; i <= 3 * NOTICE_QUEUE_SIZE; i++) {
		notice_queue_post(&queue, (char[]){ i, '\0' }, "", "", START_NS + i * NOTICE_QUEUE_WINDOW_NS);
		assert_int_equal(drain(START_NS + i * NOTICE_QUEUE_WINDOW_NS, &opened), 1);
	}
	assert_int_equal(opened, 3 * NOTICE_QUEUE_SIZE);
}

TEST(an_old_notice_is_not_shown)
{
	int64_t due_ns;

	notice_queue_post(&queue, "a", "", "", START_NS);
	assert_non_null(notice_queue_next(&queue, START_NS + NOTICE_QUEUE_STALE_NS - 1, &due_ns));
	assert_null(notice_queue_next(&queue, START_NS + NOTICE_QUEUE_STALE_NS, &due_ns));
}

TEST(text_is_cut_between_characters_and_loses_its_controls)
{
	char long_text[2 * NOTICE_SUMMARY_SIZE + 1], *end = long_text;

	for (int i = 0; i < NOTICE_SUMMARY_SIZE; i++)
		end = stpcpy(end, "é");
	notice_queue_post(&queue, "a", long_text, "a\033[2J\nb", START_NS);
	assert_int_equal(strlen(queue.notices[0].summary), NOTICE_SUMMARY_SIZE - 2);
	assert_string_equal(queue.notices[0].body, "a [2J\nb");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
			an_hour_of_storm_opens_five_notifications_and_ends_with_the_last_notice, clear),
		cmocka_unit_test_setup(notices_that_are_far_apart_each_get_a_notification, clear),
		cmocka_unit_test_setup(an_old_notice_is_not_shown, clear),
		cmocka_unit_test_setup(text_is_cut_between_characters_and_loses_its_controls, clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
