#include "drm/fdinfo.h"

#include "drm/private.h"

#define BLANKS " \t"

/* Drivers give memory under up to three kinds of key. The best kind that is present counts. */
static const char *const memory_prefixes[] = { "drm-resident-", "drm-memory-", "drm-total-" };

struct memory {
	int64_t bytes, device_bytes;
};

/* The units that a kind of amount may have; each is 1024 times the one before. */
static const char *const no_unit[] = { "", NULL }, *const time_units[] = { "ns", NULL },
			 *const size_units[] = { "", "KiB", "MiB", NULL };

static int64_t parse_amount(const char *value, const char *const *units)
{
	int64_t number;
	const char *rest = attribute_parse_number(value, &number);

	for (int i = 0; rest && units[i]; i++)
		if (strcmp(rest + strspn(rest, BLANKS), units[i]) == 0 && number <= INT64_MAX >> 10 * i)
			return number << 10 * i;
	return FDINFO_UNKNOWN;
}

static void add_amount(int64_t *sum, int64_t amount)
{
	if (amount != FDINFO_UNKNOWN)
		*sum = saturating_add(MAX(*sum, 0), amount);
}

/* Returns engine_count if there is none of that name. */
static size_t find_engine(const struct fdinfo *info, const char *name)
{
	size_t index = 0;

	while (index < info->engine_count && strcmp(info->engines[index].name, name) != 0)
		index++;
	return index;
}

static struct fdinfo_engine *find_or_add_engine(struct fdinfo *info, const char *name)
{
	const size_t index = find_engine(info, name);
	struct fdinfo_engine engine = {
		.busy_ns = FDINFO_UNKNOWN,
		.cycles = FDINFO_UNKNOWN,
		.total_cycles = FDINFO_UNKNOWN,
		.capacity = 1,
	};

	if (index == info->engine_count) {
		if (index == FDINFO_ENGINES || !FORMAT_INTO(engine.name, "%s", name))
			return NULL;
		info->engines[info->engine_count++] = engine;
	}
	return &info->engines[index];
}

/* Returns whether the key was an engine's. */
static bool parse_engine_key(struct fdinfo *info, const char *key, const char *value)
{
	const char *capacity = after_prefix(key, "drm-engine-capacity-");
	const char *time = after_prefix(key, "drm-engine-");
	const char *cycles = after_prefix(key, "drm-cycles-");
	const char *name = capacity ?: time ?: cycles ?: after_prefix(key, "drm-total-cycles-");

	if (!name)
		return false;

	const int64_t amount = parse_amount(value, time && !capacity ? time_units : no_unit);
	struct fdinfo_engine *engine = amount == FDINFO_UNKNOWN ? NULL : find_or_add_engine(info, name);
	if (!engine)
		return true;

	if (capacity)
		engine->capacity = MAX(amount, 1);
	else if (time)
		add_amount(&engine->busy_ns, amount); /* amdgpu has two blocks each called dec and enc */
	else if (cycles)
		engine->cycles = amount;
	else
		engine->total_cycles = amount;
	return true;
}

static void parse_memory_key(struct memory *kinds, const char *key, const char *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(memory_prefixes); i++) {
		const char *region = after_prefix(key, memory_prefixes[i]);

		if (!region)
			continue;
		const int64_t bytes = parse_amount(value, size_units);
		add_amount(&kinds[i].bytes, bytes);
		if (after_prefix(region, "vram") || after_prefix(region, "local"))
			add_amount(&kinds[i].device_bytes, bytes);
	}
}

static void parse_line(struct fdinfo *info, struct memory *kinds, char *line)
{
	char *value = strchr(line, ':');

	if (!value)
		return;
	for (char *end = strchr(value, '\0'); strchr(BLANKS, end[-1]); end--)
		end[-1] = '\0';
	*value++ = '\0';
	value += strspn(value, BLANKS);

	if (strcmp(line, "drm-driver") == 0 && strlen(value) < FDINFO_NAME_SIZE)
		memcpy(info->driver, value, strlen(value) + 1);
	else if (strcmp(line, "drm-client-id") == 0)
		info->client_id = parse_amount(value, no_unit);
	else if (after_prefix(line, "drm-active-"))
		info->has_active_memory |= parse_amount(value, size_units) > 0;
	else if (!parse_engine_key(info, line, value))
		parse_memory_key(kinds, line, value);
}

int fdinfo_parse(const char *text, struct fdinfo *ret)
{
	static const struct fdinfo unknown = {
		.client_id = FDINFO_UNKNOWN,
		.memory_bytes = FDINFO_UNKNOWN,
		.device_memory_bytes = FDINFO_UNKNOWN,
	};
	struct memory kinds[ARRAY_SIZE(memory_prefixes)];
	char line[256];

	*ret = unknown;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		kinds[i] = (struct memory){ FDINFO_UNKNOWN, FDINFO_UNKNOWN };

	while (*text) {
		const size_t length = strcspn(text, "\n");

		if (length < sizeof(line)) {
			memcpy(line, text, length);
			line[length] = '\0';
			parse_line(ret, kinds, line);
		}
		text += length + (text[length] == '\n');
	}
	if (!ret->driver[0]) {
		*ret = unknown;
		return -ENODATA;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds) && ret->memory_bytes == FDINFO_UNKNOWN; i++) {
		ret->memory_bytes = kinds[i].bytes;
		ret->device_memory_bytes = kinds[i].device_bytes;
	}
	return 0;
}

/* A driver may report less than before and catch up later. Keeping the dip would charge that time twice. */
static int64_t advance_counter(int64_t before, int64_t *after)
{
	*after = MAX(*after, before);
	return *after - MAX(before, 0);
}

static int64_t advance_engine(const struct fdinfo_engine *before, struct fdinfo_engine *after,
			      int64_t elapsed_ns)
{
	/* amdgpu leaves an engine out until its first use. */
	if (after->busy_ns != FDINFO_UNKNOWN)
		return advance_counter(before ? before->busy_ns : 0, &after->busy_ns) / after->capacity;

	if (MIN(after->cycles, after->total_cycles) == FDINFO_UNKNOWN)
		return FDINFO_UNKNOWN;
	/* Cycles take two readings, and the first is no sign that the driver does not count. */
	if (!before || MIN(before->cycles, before->total_cycles) == FDINFO_UNKNOWN)
		return 0;

	const int64_t used = advance_counter(before->cycles, &after->cycles);
	const int64_t passed = after->total_cycles - before->total_cycles;
	/* The GPU's clock restarts after a reset, and then says nothing about this interval. */
	if (passed <= 0)
		return used == 0 ? 0 : FDINFO_UNKNOWN;

	const __int128 busy_ns = (__int128)used * MAX(elapsed_ns, 0) / passed / after->capacity;
	return (int64_t)MIN(busy_ns, INT64_MAX);
}

int64_t fdinfo_advance(const struct fdinfo *before, struct fdinfo *after, int64_t elapsed_ns)
{
	int64_t busiest_ns = FDINFO_UNKNOWN;

	for (size_t i = 0; i < after->engine_count; i++) {
		const size_t index = find_engine(before, after->engines[i].name);
		const struct fdinfo_engine *earlier =
			index < before->engine_count ? &before->engines[index] : NULL;
		const int64_t busy_ns = advance_engine(earlier, &after->engines[i], elapsed_ns);

		busiest_ns = MAX(busiest_ns, busy_ns);
	}

	/* Remember engines that dropped out, as they do while panfrost's profiling is off. */
	for (size_t i = 0; i < before->engine_count && after->engine_count < FDINFO_ENGINES; i++)
		if (find_engine(after, before->engines[i].name) == after->engine_count)
			after->engines[after->engine_count++] = before->engines[i];
	return busiest_ns;
}
