#include "tests/unit/fake_gpu.h"

#include "tests/unit/unit.h"

#define IDLE_TICK_NS (50 * NS_PER_MS)
#define MOST_ON_DEVICE 256

struct fake_gpu fake;
static struct page page;
static struct core_device devices[DEVICES_MAX];
static int64_t ends_ns[MOST_ON_DEVICE];
static unsigned sent_count;

static bool plan(struct work *work, struct piece *piece)
{
	const struct fake_work *own = (struct fake_work *)work;

	piece->name = "crunch";
	piece->is_last = own->sent + 1 == own->pieces;
	piece->may_compile = own->compiles && own->sent == 0;
	piece->items = 1;
	piece->estimate_ns = own->estimate_ns;
	piece->riders_ns = piece->is_last ? own->riders_ns : 0;
	return work->pieces_out == 0 || !(own->waits_for_each || piece->is_last);
}

static bool send_piece(struct piece *piece)
{
	struct fake_work *own = (struct fake_work *)piece->work;

	if (++own->sent == own->refused)
		return false;
	piece->error = own->sent == own->failing;
	piece->first = MAX(fake.now_ns, fake.free_ns);
	fake.free_ns = (int64_t)piece->first + own->length_ns;
	ends_ns[sent_count++ % MOST_ON_DEVICE] = fake.free_ns;
	fake.longest_queue_ns = MAX(fake.longest_queue_ns, fake.free_ns - fake.now_ns);
	fake.on_device++;
	fake.most_on_device = MAX(fake.most_on_device, fake.on_device);
	return true;
}

static struct span span_of(const struct piece *piece)
{
	return (struct span){ piece->first, piece->first + ((struct fake_work *)piece->work)->length_ns };
}

static enum piece_state poll_piece(struct piece *piece)
{
	if (fake.now_ns < (int64_t)span_of(piece).end_ns)
		return PIECE_SENT;
	fake.on_device--;
	return piece->error ? PIECE_FAILED : PIECE_DONE;
}

static struct span read_times(const struct piece *piece)
{
	return fake.gives_no_times ? (struct span){ 0 } : span_of(piece);
}

static void end(const struct piece *piece, const struct measurement *measurement)
{
	struct fake_work *own = (struct fake_work *)piece->work;

	if (measurement) {
		own->done++;
		own->busy_ns += measurement->took_ns;
		fake.busy_ns += own->length_ns;
	} else {
		own->failures++;
		own->sent = own->pieces - 1;
	}
	if (piece->is_last)
		own->ended_ns = fake.now_ns;
}

void fake_reset(void)
{
	assert_true(pacer_is_idle());
	/* The clock goes on, as the pacer remembers times. */
	fake = (struct fake_gpu){ .now_ns = fake.now_ns + FAKE_START_NS, .is_supervised = true };
	memset(&page, 0, sizeof(page));
	memset(devices, 0, sizeof(devices));
	page_init(&page);
	page.settings.slice_ns = 4 * NS_PER_MS;
	job_page = &page;
}

struct lane fake_lane(unsigned device)
{
	devices[device].key = 2 * device;
	device_attach(&devices[device]);
	return (struct lane){ .device = &devices[device] };
}

void fake_add(struct lane *lane, struct fake_work *work)
{
	static const struct work_calls calls = { plan, send_piece, poll_piece, read_times, end };

	work->work = (struct work){ .calls = &calls, .lane = lane };
	pacer_add(&work->work);
}

static int64_t read_clock(void)
{
	return fake.now_ns += fake.reading_ns;
}

/* Returns the time of the next. */
static int64_t make_pass(void)
{
	if (fake.is_supervised)
		page.settings.heartbeat_ns = fake.now_ns;
	fake.pass = (struct pass){ .clock = read_clock,
				   .now_ns = fake.now_ns,
				   .deadline_ns = fake.now_ns + IDLE_TICK_NS };
	fake.pass.turn_table = fake.turn_table;
	if (fake.meddle)
		fake.meddle();
	pacer_collect(&fake.pass);
	pacer_send(&fake.pass);
	pacer_watch(&fake.pass);
	fake.passes++;
	for (unsigned i = 0; i < MOST_ON_DEVICE; i++)
		if (ends_ns[i] > fake.now_ns)
			pass_wake_by(&fake.pass, ends_ns[i]);
	assert_true(fake.pass.deadline_ns > fake.pass.now_ns);
	return MAX(fake.pass.deadline_ns, fake.now_ns);
}

void fake_run(int64_t length_ns)
{
	for (const int64_t end_ns = fake.now_ns + length_ns; fake.now_ns < end_ns;) {
		const int64_t next_ns = make_pass();

		fake.now_ns = MIN(next_ns, end_ns);
	}
}

int64_t fake_finish(void)
{
	const int64_t start_ns = fake.now_ns;

	for (int64_t next_ns = make_pass(); !pacer_is_idle(); next_ns = make_pass()) {
		fake.now_ns = next_ns;
		assert_true(fake.now_ns - start_ns < FAKE_START_NS);
	}
	return fake.now_ns - start_ns;
}
