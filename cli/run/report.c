#include "cli/run/report.h"

#include "lib/supervision/slice_length.h"
#include "lib/text/apis.h"
#include "lib/text/json.h"
#include "lib/text/message.h"

#define KERNELS_RANKED 10

/* A copy, since a process that outlives the job may still write to the page. */
struct row {
	char name[PAGE_NAME_SIZE];
	bool is_transfer;
	uint64_t count, launches[VERDICT_COUNT];
	int64_t busy_ns, longest_whole_ns;
};

struct ranking {
	struct row rows[PAGE_KERNELS + 1];
	unsigned count;
};

struct totals {
	uint64_t count, sliced;
};

static int compare_rows(const void *first, const void *second)
{
	const struct row *a = first, *b = second;

	return (a->busy_ns < b->busy_ns) - (a->busy_ns > b->busy_ns) ?: strcmp(a->name, b->name);
}

static void rank_kernels(const struct page *page, struct ranking *ranking)
{
	for (unsigned i = 0; i <= PAGE_KERNELS; i++) {
		const struct page_kernel *kernel =
			i < PAGE_KERNELS ? &page->kernels[i] : &page->other_kernels;
		struct row row = { .is_transfer = kernel->is_transfer,
				   .busy_ns = kernel->busy_ns,
				   .longest_whole_ns = kernel->longest_whole_ns };

		memcpy(row.name, kernel->name, PAGE_NAME_SIZE - 1);
		for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
			row.count += row.launches[verdict] = kernel->launches[verdict];
		if (row.count > 0)
			ranking->rows[ranking->count++] = row;
	}
	qsort(ranking->rows, ranking->count, sizeof(*ranking->rows), compare_rows);
}

static struct totals add_up(const struct ranking *ranking, bool transfers)
{
	struct totals totals = { 0 };

	for (const struct row *row = ranking->rows; row < ranking->rows + ranking->count; row++)
		if (row->is_transfer == transfers) {
			totals.count += row->count;
			totals.sliced += row->launches[VERDICT_SLICED];
		}
	return totals;
}

/* From the device's first launch to its last; 0 if it had none. */
static int64_t span_ns(const struct page_device *device)
{
	const double span = (double)device->last_end_ns - (double)device->first_start_ns;

	return span > 0 && span < 0x1p62 ? (int64_t)span : 0;
}

static double percent_reached(const struct page_device *device)
{
	return MIN(100 * (double)device->busy_ns / (double)span_ns(device), 100);
}

static void print_totals(const char *name, struct totals totals)
{
	say("%s: %" PRIu64 " (%" PRIu64 " sliced, %" PRIu64 " whole)", name, totals.count, totals.sliced,
	    totals.count - totals.sliced);
}

static const char *noun(const struct row *row, uint64_t count)
{
	if (row->is_transfer)
		return count == 1 ? "transfer" : "transfers";
	return count == 1 ? "launch" : "launches";
}

static void print_kernels(const struct ranking *ranking)
{
	const struct row *rows = ranking->rows, *end = rows + ranking->count, *longest = rows;

	for (const struct row *row = rows; row < MIN(end, rows + KERNELS_RANKED); row++)
		say("GPU time: %s, %s in %" PRIu64 " %s", row->name, format_rough_duration(row->busy_ns).text,
		    row->count, noun(row, row->count));
	for (const struct row *row = rows; row < end; row++) {
		for (enum verdict verdict = VERDICT_SLICED + 1; verdict < VERDICT_COUNT; verdict++)
			if (row->launches[verdict] > 0)
				say("ran whole: %s, %" PRIu64 " %s: %s", row->name, row->launches[verdict],
				    noun(row, row->launches[verdict]), verdict_text(verdict));
		if (row->longest_whole_ns > longest->longest_whole_ns)
			longest = row;
	}
	if (longest->longest_whole_ns > 0)
		say("longest whole launch: %s, of %s", format_rough_duration(longest->longest_whole_ns).text,
		    longest->name);
}

static void print_report(const struct page *page, const struct ranking *ranking)
{
	if (page->joined == 0)
		say("no process of the job used a GPU through gpunice");
	else
		say("APIs: %s", apis_format(page->apis).text);
	print_totals("launches", add_up(ranking, false));
	if (add_up(ranking, true).count > 0)
		print_totals("transfers", add_up(ranking, true));
	say("slices: %" PRIu64, page->slices);
	say("longest slice: %s", page->slices ? format_rough_duration(page->longest_slice_ns).text : "none");
	for (const struct page_device *device = page->devices; device < page->devices + DEVICES_MAX; device++)
		if (span_ns(device) > 0)
			say("share reached: %.1f%% of device %u (%s asked; busy for %s of %s)",
			    percent_reached(device), device->index, format_percent(page->settings.share).text,
			    format_rough_duration(device->busy_ns).text,
			    format_rough_duration(span_ns(device)).text);
	for (const struct page_device *device = page->devices; device < page->devices + DEVICES_MAX; device++)
		if (span_ns(device) > 0)
			say("time slice: %s on device %u, from %s",
			    format_duration(slice_of_device(page, device).ns).text, device->index,
			    slice_describe(slice_of_device(page, device)).text);
	say("peak memory: %.1f MiB", (double)page->peak_memory_bytes / (1 << 20));
	print_kernels(ranking);
}

static json_object *describe_totals(struct totals totals)
{
	json_object *object = json_object_new_object();

	json_put_number(object, "count", (int64_t)totals.count);
	json_put_number(object, "sliced", (int64_t)totals.sliced);
	json_put_number(object, "whole", (int64_t)(totals.count - totals.sliced));
	return object;
}

static json_object *describe_row(const struct row *row)
{
	json_object *object = describe_totals((struct totals){ row->count, row->launches[VERDICT_SLICED] });
	json_object *reasons = json_object_new_object();

	for (enum verdict verdict = VERDICT_SLICED + 1; verdict < VERDICT_COUNT; verdict++)
		if (row->launches[verdict] > 0)
			json_put_number(reasons, verdict_text(verdict), (int64_t)row->launches[verdict]);
	json_put_text(object, "name", row->name);
	json_put_number(object, "gpu_time_ns", row->busy_ns);
	json_put_number(object, "longest_whole_ns", row->longest_whole_ns);
	json_put(object, "whole_because", reasons);
	return object;
}

static json_object *describe_device(const struct page *page, const struct page_device *device)
{
	const struct slice slice = slice_of_device(page, device);
	json_object *object = json_object_new_object();

	json_put_number(object, "index", device->index);
	json_put_number(object, "gpu_time_ns", device->busy_ns);
	json_put_number(object, "span_ns", span_ns(device));
	json_put_number(object, "time_slice_ns", slice.ns);
	json_put_text(object, "time_slice_origin", slice_describe(slice).text);
	json_put(object, "share_reached_percent", json_object_new_double(percent_reached(device)));
	return object;
}

static json_object *describe_report(const struct page *page, const struct ranking *ranking)
{
	json_object *object = json_object_new_object();
	json_object *devices = json_object_new_array(), *kernels = json_object_new_array();

	for (const struct page_device *device = page->devices; device < page->devices + DEVICES_MAX; device++)
		if (span_ns(device) > 0)
			json_append(devices, describe_device(page, device));
	for (unsigned i = 0; i < ranking->count; i++)
		json_append(kernels, describe_row(&ranking->rows[i]));
	json_put(object, "apis", apis_to_json(page->apis));
	json_put(object, "launches", describe_totals(add_up(ranking, false)));
	json_put(object, "transfers", describe_totals(add_up(ranking, true)));
	json_put_number(object, "slices", (int64_t)page->slices);
	json_put_number(object, "longest_slice_ns", page->longest_slice_ns);
	json_put(object, "share_asked_percent",
		 json_object_new_double(page->settings.share * 100.0 / SHARE_FULL));
	json_put_number(object, "peak_memory_bytes", page->peak_memory_bytes);
	json_put(object, "devices", devices);
	json_put(object, "kernels", kernels);
	return object;
}

bool report_open(struct report *ret, bool prints, const char *json_path)
{
	*ret = (struct report){ prints, json_path ? fopen(json_path, "we") : NULL };
	if (json_path && !ret->json)
		say("--report-json: cannot write %s: %s", json_path, strerror(errno));
	return !json_path || ret->json;
}

void report_write(const struct report *report, const struct page *page)
{
	AUTO_FREE struct ranking *ranking =
		report->prints || report->json ? calloc(1, sizeof(*ranking)) : NULL;

	if (!ranking)
		return;
	rank_kernels(page, ranking);
	if (report->prints)
		print_report(page, ranking);
	if (!report->json)
		return;
	AUTO_PUT_JSON json_object *object = describe_report(page, ranking);
	fprintf(report->json, "%s\n", json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY));
	if (fclose(report->json) != 0)
		say("--report-json: cannot write the report: %s", strerror(errno));
}
