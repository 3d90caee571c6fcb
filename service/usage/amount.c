#include "service/usage/amount.h"

static void add_known(int64_t *sum, int64_t more)
{
	if (more != AMOUNT_UNKNOWN)
		*sum = MAX(*sum, 0) + more;
}

static int64_t scale(int64_t value, int64_t part, int64_t whole)
{
	return value <= 0 ? value : (int64_t)((__int128)value * part / MAX(whole, 1));
}

void amount_add(struct amount *sum, const struct amount *more)
{
	add_known(&sum->busy_ns, more->busy_ns);
	add_known(&sum->energy_uj, more->energy_uj);
	sum->peak_bytes = MAX(sum->peak_bytes, more->peak_bytes);
}

struct amount amount_extend(const struct amount *last, int64_t last_elapsed_ns, int64_t further_ns)
{
	/* A driver that books a job at its end can give more than the interval. */
	const int64_t whole_ns = MAX(last_elapsed_ns, last->busy_ns);

	return (struct amount){ scale(last->busy_ns, further_ns, whole_ns), last->peak_bytes,
				scale(last->energy_uj, further_ns, last_elapsed_ns) };
}

int64_t amounts_divide(struct amount *amounts, size_t count, const struct interval *interval)
{
	struct amount *uncounted = NULL;
	size_t uncounted_count = 0;
	int64_t sum_ns = 0;

	for (size_t i = 0; i < count; i++) {
		sum_ns += MAX(amounts[i].busy_ns, 0);
		if (amounts[i].busy_ns == AMOUNT_UNKNOWN) {
			uncounted = &amounts[i];
			uncounted_count++;
		}
	}
	if (interval->counts_waiting && sum_ns > interval->elapsed_ns) {
		for (size_t i = 0; i < count; i++)
			amounts[i].busy_ns = scale(amounts[i].busy_ns, interval->elapsed_ns, sum_ns);
		sum_ns = interval->elapsed_ns;
	}

	const int64_t rest_ns = uncounted ? MAX(interval->busy_ns - sum_ns, 0) : 0;
	if (uncounted_count == 1 && interval->busy_ns != AMOUNT_UNKNOWN)
		uncounted->busy_ns = rest_ns;
	for (size_t i = 0; i < count; i++)
		if (amounts[i].busy_ns != AMOUNT_UNKNOWN)
			amounts[i].energy_uj =
				scale(interval->energy_uj, amounts[i].busy_ns, sum_ns + rest_ns);
	return uncounted_count > 1 ? rest_ns : 0;
}

void load_add(struct load *load, int64_t busy_ns, int64_t from_ns, int64_t until_ns)
{
	const int64_t last = until_ns / NS_PER_S;

	for (int64_t second = MAX(from_ns / NS_PER_S, last - LOAD_WINDOW_S); busy_ns > 0 && second <= last;
	     second++) {
		const int64_t overlap_ns =
			MIN(until_ns, (second + 1) * NS_PER_S) - MAX(from_ns, second * NS_PER_S);
		const size_t i = second % ARRAY_SIZE(load->seconds);

		if (load->seconds[i].second != second)
			load->seconds[i].busy_ns = 0;
		load->seconds[i].second = second;
		load->seconds[i].busy_ns += scale(busy_ns, overlap_ns, until_ns - from_ns);
	}
}

int load_percent(const struct load *load, int64_t now_ns)
{
	const int64_t first = now_ns / NS_PER_S - LOAD_WINDOW_S;
	int64_t busy_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(load->seconds); i++)
		if (load->seconds[i].second > first)
			busy_ns += load->seconds[i].busy_ns;
		else if (load->seconds[i].second == first)
			busy_ns += scale(load->seconds[i].busy_ns, NS_PER_S - now_ns % NS_PER_S, NS_PER_S);
	return (int)MIN((100 * busy_ns / LOAD_WINDOW_S + NS_PER_S / 2) / NS_PER_S, 100);
}
