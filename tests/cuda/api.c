#include "tests/cuda/api.h"

#include <dlfcn.h>

#define NEWEST_VERSION 12030
#define OLD_VERSION 11080
#define PER_THREAD_FLAG 2
#define NON_BLOCKING 1

struct functions api;

/* On a real GPU the work is fixed, about a nanosecond a count, so that a lost turn is not hidden. */
static const char module_text[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
				  ".visible .global .u64 sink;\n"
				  ".visible .entry spin(.param .u64 count) {\n"
				  "  .reg .u64 left, value; .reg .pred more;\n"
				  "  ld.param.u64 left, [count]; mov.u64 value, left;\n"
				  "again:\n"
				  "  mad.lo.u64 value, value, value, left; sub.s64 left, left, 16;\n"
				  "  setp.gt.s64 more, left, 0; @more bra again;\n"
				  "  st.global.u64 [sink], value; ret;\n"
				  "}\n";

void api_expect(int wanted, int result, const char *call, int line)
{
	if (result == wanted)
		return;
	fprintf(stderr, "line %d: %s gave %d, not %d\n", line, call, result, wanted);
	exit(1);
}

static void *find(const char *way, const char *name, const char *suffix)
{
	int (*look_up)(const char *, void **, int, uint64_t, int *) =
		dlsym(api.library, "cuGetProcAddress_v2");
	int (*old_look_up)(const char *, void **, int, uint64_t);
	void *function = NULL;
	char symbol[128];

	snprintf(symbol, sizeof(symbol), "%s%s", name, suffix);
	if (api.is_hip || strcmp(way, "dlsym") == 0)
		return dlsym(api.library, symbol);
	/* As the runtime does, it looks up even the function that looks up. */
	if (strcmp(way, "old-look-up") == 0) {
		CHECK(look_up("cuGetProcAddress", (void **)&old_look_up, OLD_VERSION, 0, NULL));
		old_look_up(name, &function, OLD_VERSION, 0);
		return function;
	}
	CHECK(look_up("cuGetProcAddress", (void **)&look_up, NEWEST_VERSION, 0, NULL));
	look_up(name, &function, NEWEST_VERSION, strcmp(way, "per-thread") == 0 ? PER_THREAD_FLAG : 0, NULL);
	return function;
}

void api_open(const char *way)
{
	const bool is_hip = strcmp(way, "hip") == 0;

	api = (struct functions){ .is_hip = is_hip,
				  .library = dlopen(getenv("CLIENT_LIBRARY")
							    ?: is_hip ? "libamdhip64.so.5"
								      : "libcuda.so.1",
						    RTLD_NOW) };
	if (!api.library) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
#define FIND(member, cuda, suffix, hip, parameters)                                                          \
	api.member = is_hip ? find(way, hip, "") : find(way, cuda, suffix);
	API_FUNCTIONS(FIND)
}

void api_start(void)
{
	CHECK(api.init(0));
	if (api.is_hip)
		return;
	CHECK(api.retain_primary(&api.context, 0));
	CHECK(api.set_context(api.context));
}

void *api_function(const char *name)
{
	void *module, *function;

	CHECK(api.load_module(&module, module_text));
	CHECK(api.get_function(&function, module, name));
	return function;
}

void *api_stream(void)
{
	void *stream;

	CHECK(api.create_stream(&stream, NON_BLOCKING));
	return stream;
}

int api_launch(void *function, void *stream, int64_t length_ns)
{
	return api.launch(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){ &length_ns }, NULL);
}
