#include "lib/incident/explain.h"
#include "lib/incident/fields.h"
#include "lib/incident/log_file.h"
#include "lib/incident/owners.h"
#include "lib/incident/timestamp.h"
#include "tests/unit/unit.h"

#define AMD "amdgpu 0000:03:00.0: "
#define TIMEOUT AMD "ring gfx timeout, signaled seq=1, emitted seq=2\n"
#define CULPRIT AMD " Process job pid 70 thread job:cs0 pid 71\n"
#define BEGUN AMD "GPU reset begin!\n"
#define SUCCEEDED AMD "GPU reset(1) succeeded!\n"
#define MES AMD "MES failed to respond to msg=RESET\n"
#define ACTION(from, to)                                                                                     \
	"NVRM: Xid (PCI:0000:01:00): 154, GPU recovery action changed from " from " (A) to " to " (B)\n"
#define XE "xe 0000:04:00.0: [drm] GT0: "
#define XID(bus, number, pid) "NVRM: Xid (PCI:0000:" bus ":00): " #number ", pid=" #pid ", name=job, Ch 1\n"

static void describe(const struct incident *incident, const struct log_place *place, void *out)
{
	(void)place;
	fprintf(out, "%s %d %s %u;", incident_kind_names[incident->kind], incident->pid,
		incident_outcome_names[incident->outcome], incident->resets);
}

static void check_with(grouping_callback *describer, const char *log, size_t size, const char *expected)
{
	AUTO_FREE char *found = NULL;
	AUTO_FCLOSE FILE *in = fmemopen((char *)log, size, "r");
	FILE *out = open_memstream(&found, &size);
	struct log_file_totals totals;

	assert_int_equal(log_file_read(in, describer, out, &totals), 0);
	fclose(out);
	if (strcmp(found, expected) != 0)
		fail_msg("'%.200s', not '%.200s', from:\n%.900s", found, expected, log);
}

static void check(const char *log, const char *expected)
{
	check_with(describe, log, strlen(log), expected);
}

/* Each is the prefix of a first line, of one a second later, and of one minutes later. */
static const char *const prefixes[][3] = {
	{ "[    9.500000] ", "[   10.500000] ", "[  200.000000] " },
	{ "<3>[    9.500000][ T12] ", "<3>[   10.500000][    C1] ", "<3>[  200.000000][ T12] " },
	{ "kern  :err   : [9,500000] ", "kern  :info  : [10,500000] ", "kern  :err   : [200,000000] " },
	{ "3,1,9500000,-;", "6,2,10500000,-;", "3,3,200000000,-;" },
	{ "[Sat Jan 31 23:59:59 2026] ", "[Sun Feb  1 00:00:00 2026] ", "[Sun Feb  1 00:05:00 2026] " },
	{ "Jan 31 10:00:00 amdgpu kernel: ", "Jan 31 10:00:01 amdgpu kernel: ",
	  "Jan 31 10:05:00 amdgpu kernel: " },
	{ "févr. 01 10:00:00.000001 pc kernel: ", "févr. 01 10:00:01.000001 pc kernel: ",
	  "févr. 01 10:05:00.000001 pc kernel: " },
	{ " 1月 31 10:00:00 kernel: ", " 1月 31 10:00:01 kernel: ", " 1月 31 10:05:00 kernel: " },
	{ "2026-01-31T10:00:00+01:00 pc kernel: ", "2026-01-31T10:00:01+01:00 pc kernel: ",
	  "2026-01-31T10:05:00+01:00 pc kernel: " },
	{ "2026-01-31T10:00:00,1+00:00 ", "2026-01-31T10:00:01,1+00:00 ", "2026-01-31T10:05:00,1+00:00 " },
	{ "Sat 2026-01-31 10:00:00 CET pc kernel: ", "Sat 2026-01-31 10:00:01 CET pc kernel: ",
	  "Sat 2026-01-31 10:05:00 CET pc kernel: " },
	{ "[    9.500000] pc kernel: ", "[   10.500000] pc kernel: ", "[  200.000000] pc kernel: " },
	{ "1769850000.000001 pc kernel: ", "1769850001.000001 pc kernel: ", "1769850300.000001 pc kernel: " },
	{ "/var/log/kern.log:Jan 31 10:00:00 pc kernel: [9.5] ",
	  "/var/log/kern.log:Jan 31 10:00:01 pc kernel: [10.5] ",
	  "/var/log/kern.log:Jan 31 10:05:00 pc kernel: [309.5] " },
	{ "10.0.0.1: kern:    warning: [2026-01-31T10:00:00.1Z]: ",
	  "10.0.0.1: kern: err: [2026-01-31T10:00:01.1Z]: ",
	  "10.0.0.1: kern: err: [2026-01-31T10:05:00.1Z]: " },
	{ "<4>1 2026-01-31T10:00:00Z pc kernel - - - ", "<4>1 2026-01-31T10:00:01Z pc kernel - - - ",
	  "<4>1 2026-01-31T10:05:00Z pc kernel - - - " },
	{ "2026-01-31T10:00:00Z stdout F [9.5] ", "2026-01-31T10:00:00Z stdout F [10.5] ",
	  "2026-01-31T10:00:00Z stdout F [200.0] " },
	{ "  1\tJan 31 10:00:00 pc ", "  2\tJan 31 10:00:01 pc ", "  3\tJan 31 10:05:00 pc " },
	{ "[pod/a] pc | 9.500 ", "[pod/a] pc | 10.500 ", "[pod/a] pc | 200.000 " },
	{ "time=\"2026-01-31 10:00:00\" msg=\"", "time=\"2026-01-31 10:00:01\" msg=\"",
	  "time=\"2026-01-31 10:05:00\" msg=\"" },
	{ "kern.log-\\[9.5\\] ", "kern.log:\\[10.5\\] ", "kern.log-\\[200.0\\] " },
	{ "7:[9.5] ", "18:[10.5] ", "250:[200.0] " },
	{ "\xef\xbb\xbf> > [\xc2\xa0 9.5] ", "> > [10.5] ", "> > [200.0] " },
	{ "\t\033[32m[9.5] \033[0m\033[31m", "\t\033[32m[10.5] \033[0m", "\t\033[32m[200.0] \033[0m" },
};

TEST(every_prefix_gives_the_same_in_either_order)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const char *const *at = prefixes[i];
		char log[1024];

		snprintf(log, sizeof(log), "%s" TIMEOUT "%s" CULPRIT "%s" BEGUN "%s" TIMEOUT, at[0], at[0],
			 at[1], at[2]);
		check(log, "hang 70 unknown 1;hang 0 unknown 1;");
		snprintf(log, sizeof(log), "%s" TIMEOUT "%s" BEGUN "%s" CULPRIT "%s" TIMEOUT, at[2], at[1],
			 at[0], at[0]);
		check(log, "hang 70 unknown 1;hang 0 unknown 1;");
	}
}

TEST(logs_with_little_or_no_time)
{
	check(TIMEOUT CULPRIT BEGUN SUCCEEDED TIMEOUT BEGUN, "hang 70 recovered 1;hang 0 unknown 1;");
	check(SUCCEEDED BEGUN CULPRIT TIMEOUT, "hang 70 recovered 1;");
	check(XID("01", 31, 70) XID("01", 31, 70) XID("01", 31, 80),
	      "fault 70 unknown 0;fault 80 unknown 0;");
	check("[Jan31 10:00] " TIMEOUT "[  +0.000010] " CULPRIT "[ +45.000000] " TIMEOUT,
	      "hang 70 unknown 1;hang 0 unknown 1;");
	check("Jan 30 10:00:00 kernel: " TIMEOUT "Jan 31 10:00:00 kernel: " TIMEOUT,
	      "hang 0 unknown 1;hang 0 unknown 1;");
	check(TIMEOUT BEGUN "-- Boot 0123 --\n" SUCCEEDED, "hang 0 unknown 1;");
}

TEST(line_ends_and_utf16)
{
	static const char log[] = TIMEOUT CULPRIT;
	char wide[2 * sizeof(log)] = "\xff\xfe";

	for (size_t i = 0; log[i]; i++)
		wide[2 + 2 * i] = log[i];
	check_with(describe, wide, sizeof(wide), "hang 70 unknown 1;");
	check("panthor 0.gpu: CS_FATAL: pid=70, comm=job\r\n\r\n" AMD "device lost from bus!",
	      "fault 70 unknown 0;lost 0 failed 0;");
}

static void describe_names(const struct incident *incident, const struct log_place *place, void *out)
{
	describe(incident, place, out);
	fprintf(out, "%s,%s,%s;", incident->device, incident->engine, incident->process);
}

/* Breaks each line at a width: between words as a mail program does, or anywhere as a terminal does. */
static void write_wrapped(FILE *out, const char *line, size_t width, bool is_between_words, const char *quote)
{
	while (*line) {
		const char *space =
			strlen(line) > width && is_between_words ? memrchr(line, ' ', width + 1) : NULL;
		const size_t length = space ? (size_t)(space - line) : strnlen(line, width);

		fprintf(out, "%s%.*s\n", quote, (int)length, line);
		line += length + (space != NULL);
	}
}

TEST(a_wrapped_log_reads_as_the_clean_one_at_any_width)
{
	static const char *const lines[] = {
		"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring comp_1.0.1 timeout, signaled seq=1, emitted seq=2",
		"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* Process information: process hashcat pid 7012 thread a pid 7013",
		"usb 1-1: new high-speed USB device number 5 using xhci_hcd, which has nothing to do with it",
		"amdgpu 0000:03:00.0: amdgpu: GPU reset(1) succeeded!",
		"i915 0000:00:02.0: [drm] GPU HANG: ecode 12:10:85dffffb, in blender [8012]",
		"NVRM: Xid (PCI:0000:01:00): 109, pid=9012, name=train.py, channel 0x00000001, errorString CTX SWITCH TIMEOUT",
		"NVRM: Xid (PCI:0000:01:00): 154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
	};
	static const char *const stamps[] = { "", "[ 1234.500000] ", "Jan 31 10:00:00 pc kernel: " };

	for (size_t way = 0; way < 4 * ARRAY_SIZE(stamps); way++)
		for (size_t width = 40; width < 140; width++) {
			AUTO_FREE char *log = NULL;
			size_t size;
			FILE *out = open_memstream(&log, &size);

			for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
				char line[256];

				snprintf(line, sizeof(line), "%s%s", stamps[way / 4], lines[i]);
				write_wrapped(out, line, width, way & 1, way & 2 ? "> " : "");
			}
			fclose(out);
			check_with(
				describe_names, log, size,
				"hang 7012 recovered 1;0000:03:00.0,comp_1.0.1,hashcat;hang 8012 unknown 1;0000:00:02.0,,blender;"
				"hang 9012 failed 1;0000:01:00.0,,train.py;");
		}
}

TEST(what_a_web_page_does_to_a_log)
{
	check("See:\n```text\n[1.0]  amdgpu  0000:03:00.0:  [drm]  ERROR  ring  gfx  timeout,  signaled  seq=1\n```\n",
	      "hang 0 unknown 1;");
	check("`" AMD
	      "[gfxhub] page fault (src_id:0 ring:0 vmid:1 pasid:2, for process pid 70 thread a pid 71)`",
	      "fault 70 unknown 0;");
	check("[1.000000] " AMD "GPU reset begin! [ 2.000000] " AMD
	      "GPU reset(1) succeeded! [90.000000] " TIMEOUT,
	      "hang 0 recovered 1;hang 0 unknown 1;");
}

TEST(lines_that_are_not_understood_are_counted)
{
	static const char log[] =
		"[1.0] " AMD "engine 1 is stuck\n[2.0] usb 1-1: it failed\n[3.0] " AMD "engine 22 is\nstuck\n"
		"[4.0] pc relay[5]: " TIMEOUT "[5.0] " SUCCEEDED;
	AUTO_FCLOSE FILE *in = fmemopen((char *)log, strlen(log), "r");
	struct log_file_totals totals;

	assert_int_equal(log_file_read(in, NULL, NULL, &totals), 0);
	assert_int_equal(log_suspects_to_show(&totals.suspects, true)->count, 3);

	const struct suspect_list *shown = log_suspects_to_show(&totals.suspects, false);
	assert_int_equal(shown->count, 4);
	assert_int_equal(shown->kept, 3);
	assert_int_equal(shown->samples[1].line, 5);
	assert_string_equal(shown->samples[0].text, AMD "engine 1 is stuck");
}

TEST(lines_of_other_senders_do_not_count)
{
	check("Jan 31 10:00:00 pc user[5]: " TIMEOUT, "");
	check("Jan 31 10:00:00 pc user[5]: kernel: " TIMEOUT, "");
	check("Jan 31 10:00:00 pc user[5]: Jan 31 10:00:00 pc kernel: " TIMEOUT, "");
	check("Jan 31 10:00:00 pc kernel: hello\nJan 31 10:00:00 pc " XID("01", 79, 70), "");
	check("Jan 31 10:00:00 pc root: " TIMEOUT, "");
	check("[9.5] usb 1-1: Product: " TIMEOUT, "");
	check("Jan 31 10:00:00 pc user[5]: hello\n                            " TIMEOUT, "");
	check("<12>[9.5] " TIMEOUT "user  :warn  : [9.5] " TIMEOUT "12,1,9500000,-;" TIMEOUT, "");
}

TEST(gpus_are_kept_apart)
{
	check("[1.0] " TIMEOUT "[1.1] " XID("01", 31, 80) "[1.2] " CULPRIT "[1.3] " XID(
		      "02", 79, 90) "[1.4] " BEGUN "[1.5] " XID("01", 31, 80) "[60.0] " SUCCEEDED,
	      "hang 70 recovered 1;fault 80 unknown 0;lost 90 failed 0;");
}

TEST(the_steps_of_one_reset_count_once)
{
	check("[1.0] " TIMEOUT "[1.0] " AMD "Starting gfx ring reset\n[3.0] " AMD
	      "Ring gfx reset failed\n[3.0] " BEGUN "[9.0] " AMD "GPU reset(1) failed\n[70.0] " TIMEOUT,
	      "hang 0 failed 2;");
	check("[1.0] " XE "reset started\n[1.1] " XE "reset done\n[1.1] " XE
	      "Timedout job: seqno=1, flags=0x0 in job [70]\n",
	      "hang 70 recovered 1;");
	check("[1.0] " XE "reset failed (-EIO)\n[1.0] " XE "device wedged, but no recovery needed\n",
	      "hang 0 failed 0;");
	check("[1.0] " AMD "ring gfx timeout, but soft recovered\n", "hang 0 recovered 1;");
	check("[1.0] " XID("01", 45, 70) "[1.0] " SUCCEEDED, "");
}

TEST(symptoms_and_sequels)
{
	check("[1.0] " MES "[4.0] " MES "[7.0] " MES, "hang 0 unknown 0;");
	check("[1.0] " TIMEOUT "[3.0] " MES "[3.0] " BEGUN "[5.0] " MES "[9.0] " SUCCEEDED,
	      "hang 0 recovered 1;");
	check("[1.0] " AMD "GPU recovery disabled.\n[2.0] radeon 0000:01:00.0: GPU pci config reset\n", "");
	check("[1.0] " TIMEOUT "[1.0] " AMD "GPU recovery disabled.\n", "hang 0 failed 1;");
	check("[1.0] " ACTION("0x0", "0x1") "[1.1] " ACTION("0x1", "0x0"), "lost 0 recovered 0;");
}

static void keep_advice(const struct incident *incident, const struct log_place *place, void *ret)
{
	(void)place;
	*(char **)ret = incident_advice(incident);
}

TEST(advice_follows_the_engine_and_the_cause)
{
	static const struct {
		const char *log, *said;
		bool suggests_slicing;
	} logs[] = {
		{ AMD "ring comp_1.0.0 timeout, signaled seq=1", "OpenCL or Vulkan job", true },
		{ TIMEOUT MES, "will not help a game", true },
		{ AMD "ring sdma1 timeout, signaled seq=1", "copies memory", false },
		{ XE "Engine reset: engine_class=bcs, logical_mask: 0x1", "copies memory", false },
		{ "i915 0000:00:02.0: [drm] Resetting vcs0 for preemption time out", "video", false },
		{ "radeon 0000:01:00.0: ring 5 stalled for more than 10000msec", "video", false },
		{ MES BEGUN, "firmware", false },
		{ TIMEOUT AMD "device lost from bus!", "power supply", false },
		{ XE "device wedged, needs recovery", "update the driver", false },
		{ "Fence expiration time out i915-0000:00:02.0:job[70]:2!", "i915.request_timeout_ms=0",
		  false },
		{ "[drm] Resetting GPU.", "no OpenCL runtime", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(logs); i++) {
		AUTO_FCLOSE FILE *in = fmemopen((char *)logs[i].log, strlen(logs[i].log), "r");
		AUTO_FREE char *advice = NULL;
		struct log_file_totals totals;

		log_file_read(in, keep_advice, &advice, &totals);
		if (!advice || !strstr(advice, logs[i].said) ||
		    (strstr(advice, "gpunice run") != NULL) != logs[i].suggests_slicing ||
		    !(logs[i].suggests_slicing || strstr(advice, "licing will not help")))
			fail_msg("%s gave: %s", logs[i].log, advice);
	}
}

TEST(a_storm_is_one_incident_to_the_service)
{
	static const char *const lines[] = { TIMEOUT, CULPRIT, BEGUN, SUCCEEDED };
	struct incident incident;
	struct gpu_event event;

	for (int i = 0; i < 20; i++) {
		assert_true(gpu_log_parse(lines[i % 4], &event));
		if (i == 0) {
			assert_true(incident_begin(&incident, &event, 0));
			continue;
		}
		assert_true(incident_is_continued_by(&incident, &event, i * NS_PER_MS));
		incident_add(&incident, &event, i * NS_PER_MS);
	}
	assert_int_equal(incident.resets, 5);
	assert_int_equal(incident.outcome, OUTCOME_RECOVERED);
	assert_false(incident_is_continued_by(&incident, &event, NS_PER_S + INCIDENT_QUIET_NS));
}

TEST(long_logs_lose_and_split_nothing)
{
	static const char *const lines[] = { TIMEOUT, CULPRIT, SUCCEEDED };
	enum {
		INCIDENTS = 5000,
		LINES = 3 * INCIDENTS
	};

	for (int is_reversed = 0; is_reversed < 2; is_reversed++) {
		AUTO_FREE char *log = NULL;
		AUTO_FREE char *expected = NULL;
		size_t size, expected_size;
		FILE *out = open_memstream(&log, &size),
		     *expected_out = open_memstream(&expected, &expected_size);

		for (int i = 0; i < LINES; i++) {
			const int n = is_reversed ? LINES - 1 - i : i;

			fprintf(out, "[%d.0] %s", n / 3 * 100 + n % 3, lines[n % 3]);
			fputs(i < INCIDENTS ? "hang 70 recovered 1;" : "", expected_out);
		}
		fclose(out);
		fclose(expected_out);
		check(log, expected);
	}
}

static const struct incident full = {
	.outcome = OUTCOME_FAILED,
	.reach = GPU_RESET_WHOLE,
	.blame = GPU_BLAME_REQUEST_LIMIT,
	.driver = "nvidia",
	.device = "0000:01:00.0",
	.engine = "gfx",
	.process = "job",
	.pid = 70,
	.xid = 109,
	.resets = 2,
	.first_ns = 1000,
	.last_ns = 5000,
	.id = "0123",
	.kernel = "solve",
	.holders = "job (pid 70)",
	.owners = "1000:70",
	.steps = "hold end unkillable",
	.dump = "/dump",
};

TEST(fields_read_back_as_they_were_written)
{
	struct incident_fields written, again;
	struct incident read = { .kind = INCIDENT_LOST };

	incident_to_fields(&full, &written);
	assert_int_equal(written.count, 19);
	for (size_t i = 0; i < written.count; i++)
		incident_read_field(&read, written.text[i], strlen(written.text[i]));
	incident_to_fields(&read, &again);
	assert_int_equal(again.count, written.count);
	for (size_t i = 0; i < written.count; i++)
		assert_string_equal(again.text[i], written.text[i]);

	incident_to_fields(&(struct incident){ .process = "a\nB=\033" }, &written);
	assert_int_equal(written.count, 3);
	assert_string_equal(written.text[2], "GPUNICE_PROCESS=a\\x0aB=\\x1b");
}

TEST(a_user_reads_only_of_their_own_programs)
{
	struct incident incident = { .process = "job",
				     .pid = 70,
				     .kernel = "solve",
				     .holders = "job (pid 70), a (pid 90), b (pid 80), c (pid 81)" };
	const char *cursor = incident.owners;
	uid_t uid;

	incident_add_owner(&incident, 1000, 70);
	incident_add_owner(&incident, 1000, 70);
	for (pid_t pid = 80; pid < 90; pid++)
		incident_add_owner(&incident, 1001, pid);
	incident_add_owner(&incident, 1000, 90);
	assert_string_equal(incident.owners, "1000:70 1001:80 1001:81 1001:82 1001:83 1000:90");
	assert_true(incident_next_owner(&incident, &cursor, &uid) && uid == 1000);
	assert_true(incident_next_owner(&incident, &cursor, &uid) && uid == 1001);
	assert_false(incident_next_owner(&incident, &cursor, &uid));

	struct incident named = incident, bystander = incident, informed = incident, stranger = incident;
	assert_true(incident_narrow_to_owner(&named, 1000, false));
	assert_string_equal(named.holders, "job (pid 70), a (pid 90)");
	assert_true(named.pid == 70 && named.kernel[0] && !named.owners[0]);
	assert_true(incident_narrow_to_owner(&bystander, 1001, false));
	assert_string_equal(bystander.holders, "b (pid 80), c (pid 81)");
	assert_true(bystander.pid == 0 && !bystander.process[0] && !bystander.kernel[0]);
	assert_true(incident_narrow_to_owner(&informed, 1001, true));
	assert_true(informed.pid == 70 && !informed.kernel[0]);
	assert_false(incident_narrow_to_owner(&stranger, 100, true));
}

TEST(the_summary_is_one_sentence)
{
	AUTO_FREE char *summary = incident_summary(&full);

	assert_string_equal(
		summary,
		"GPU 0000:01:00.0 (nvidia) hung 2 times (Xid 109) on engine gfx while running "
		"kernel solve of job (pid 70); it was in use by job (pid 70); gpunice held low-priority "
		"work, asked the stuck program to end and found that it cannot be killed; the GPU did not recover.");
}

TEST(times_as_journalctl_spells_them)
{
	const time_t now = 1769860800; /* 2026-01-31 12:00 UTC */
	static const struct {
		const char *text;
		int64_t seconds_ago;
	} good[] = {
		{ "now", 0 },
		{ " Today ", 13 * 3600 },
		{ "yesterday", 37 * 3600 },
		{ "-2h", 7200 },
		{ "1 hour 30 min ago", 5400 },
		{ "2 weeks ago", 14 * 86400 },
		{ "2026-01-31", 13 * 3600 },
		{ "12:30", 1800 },
		{ "2026-01-31 12:59:30", 30 },
		{ "2026-01-31T11:00:00Z", 3600 },
		{ "2026-01-31 11:00 UTC", 3600 },
		{ "2026-01-31T13:00:00+0200", 3600 },
		{ "@1769860790", 10 },
	};
	static const char *const bad[] = { "",		 "-",	       "2h",	"2 ago", "-1M",
					   "2026-02-30", "01/02/2026", "25:00", "@" };
	int64_t time_us;

	setenv("TZ", "CET-1", 1);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		if (!timestamp_parse(good[i].text, now, &time_us) ||
		    now - time_us / 1000000 != good[i].seconds_ago)
			fail_msg("'%s'", good[i].text);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (timestamp_parse(bad[i], now, &time_us))
			fail_msg("'%s'", bad[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_prefix_gives_the_same_in_either_order),
		cmocka_unit_test(logs_with_little_or_no_time),
		cmocka_unit_test(line_ends_and_utf16),
		cmocka_unit_test(a_wrapped_log_reads_as_the_clean_one_at_any_width),
		cmocka_unit_test(what_a_web_page_does_to_a_log),
		cmocka_unit_test(lines_that_are_not_understood_are_counted),
		cmocka_unit_test(lines_of_other_senders_do_not_count),
		cmocka_unit_test(gpus_are_kept_apart),
		cmocka_unit_test(the_steps_of_one_reset_count_once),
		cmocka_unit_test(symptoms_and_sequels),
		cmocka_unit_test(advice_follows_the_engine_and_the_cause),
		cmocka_unit_test(a_storm_is_one_incident_to_the_service),
		cmocka_unit_test(long_logs_lose_and_split_nothing),
		cmocka_unit_test(fields_read_back_as_they_were_written),
		cmocka_unit_test(a_user_reads_only_of_their_own_programs),
		cmocka_unit_test(the_summary_is_one_sentence),
		cmocka_unit_test(times_as_journalctl_spells_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
