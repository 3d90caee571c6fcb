#include "kernels/vulkan/stubs.h"

#include "kernels/vulkan/queue.h"

/*
 * A stub takes more arguments of each class than any Vulkan function, and hands them all on. In Linux's
 * calling conventions the caller removes arguments, so those that it did not pass are harmless.
 */
#define FOUR(F, name) F(name##0), F(name##1), F(name##2), F(name##3)
#define SIXTEEN(F, name) FOUR(F, name##0), FOUR(F, name##1), FOUR(F, name##2), FOUR(F, name##3)
#if UINTPTR_MAX > UINT32_MAX
#define WORDS(F) SIXTEEN(F, word)
#else
#define WORDS(F) SIXTEEN(F, word), SIXTEEN(F, more)
#endif
#define WORD(name) uintptr_t name
#define REAL(name) double name
#define NAME(name) name
#define PARAMETERS void *handle, WORDS(WORD), FOUR(REAL, real)
#define ARGUMENTS handle, WORDS(NAME), FOUR(NAME, real)

typedef uintptr_t (*any_function)(PARAMETERS);

static const char *names[STUBS]; /* filled under core_lock */

static bool has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static enum verdict verdict_for(const char *command)
{
	if (has_prefix(command, "vkCmdBeginRender"))
		return WHOLE_DRAWS;
	return has_prefix(command, "vkCmdBeginQuery") ? WHOLE_QUERY : WHOLE_UNKNOWN_COMMAND;
}

__attribute__((noinline)) static uintptr_t pass_on(PARAMETERS, unsigned slot)
{
	const char *name = names[slot];

	if (has_prefix(name, "vkCmd")) {
		struct log *log = log_of(handle);

		log_give_up(log, verdict_for(name), name);
		return ((any_function)log->device->stubbed_commands[slot])(ARGUMENTS);
	}

	struct queue *queue = object_find(KIND_QUEUE, handle);
	queue_enter(queue);
	const uintptr_t result = ((any_function)queue->device->stubbed_commands[slot])(ARGUMENTS);
	queue_leave(queue);
	return result;
}

/* Their numbers are octal. */
/* clang-format off */
#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define SIXTY_FOUR(F, n) \
	EIGHT(F, n##0) EIGHT(F, n##1) EIGHT(F, n##2) EIGHT(F, n##3) EIGHT(F, n##4) EIGHT(F, n##5) EIGHT(F, n##6) EIGHT(F, n##7)
#define EACH_STUB(F) \
	SIXTY_FOUR(F, 00) SIXTY_FOUR(F, 01) SIXTY_FOUR(F, 02) SIXTY_FOUR(F, 03) \
	SIXTY_FOUR(F, 04) SIXTY_FOUR(F, 05) SIXTY_FOUR(F, 06) SIXTY_FOUR(F, 07)
#define DEFINE_STUB(n) static uintptr_t stub_##n(PARAMETERS) { return pass_on(ARGUMENTS, n); }
#define LIST_STUB(n) stub_##n,

EACH_STUB(DEFINE_STUB)
static const any_function stubs[STUBS] = { EACH_STUB(LIST_STUB) };
/* clang-format on */

PFN_vkVoidFunction stub_for(struct device *device, const char *name, PFN_vkVoidFunction next)
{
	/* Pieces do without labels, as Mesa cannot end one that began in another buffer. */
	const bool is_label = strstr(name, "DebugUtilsLabel") || strstr(name, "DebugMarker");
	unsigned slot = 0;

	if (!has_prefix(name, "vkQueue") && (!has_prefix(name, "vkCmd") || is_label))
		return next;
	pthread_mutex_lock(&core_lock);
	while (slot < STUBS && names[slot] && strcmp(names[slot], name) != 0)
		slot++;
	const bool has_slot = slot < STUBS && (names[slot] || (names[slot] = strdup(name)));
	if (has_slot)
		device->stubbed_commands[slot] = next;
	pthread_mutex_unlock(&core_lock);
	if (!has_slot)
		device->misses_commands = true;
	return has_slot ? (PFN_vkVoidFunction)stubs[slot] : next;
}
