/* A function that we export in the library's name. */
#pragma once

#include "kernels/cuda/fault.h"
#include "kernels/cuda/front_end.h"
#include "kernels/cuda/launch.h"

struct hook {
	const char *symbol;
	void *own;
	int version; /* of CUDA, in which the function took this form */
	void *_Atomic real;
};

/* The linker gathers the hooks into one array. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((visibility("hidden"))) struct hook __start_hooks[], __stop_hooks[];

static inline void *hook_real(struct hook *hook)
{
	if (!hook->real)
		hook->real = driver_symbol(hook->symbol);
	return hook->real;
}

/* In these forms, stream 0 is the thread's own. */
#define IS_PER_THREAD(symbol) (__builtin_strstr(symbol, "_ptsz") || __builtin_strstr(symbol, "_spt"))
#define STREAM(name, stream) ((stream) || !IS_PER_THREAD(#name) ? (stream) : PER_THREAD_STREAM)

/*
 * Defines a hook. `before` returns 0, or a result with which to refuse the call, and `after` turns the
 * library's `result` into ours. They share `call`, a variable of the given type that starts as zeroes.
 */
/* NOLINTBEGIN(*-macro-parentheses) */
#define HOOK(name, version, parameters, arguments, type, before, after)                                      \
	EXPORT int name parameters;                                                                          \
	static struct hook hook_##name                                                                       \
		__attribute__((used, section("hooks"), aligned(8))) = { #name, name, version, NULL };        \
	int name parameters                                                                                  \
	{                                                                                                    \
		int(*const real) parameters = hook_real(&hook_##name);                                       \
		__attribute__((unused)) type call = { 0 };                                                   \
                                                                                                             \
		if (!real || !front_end_enter(__builtin_return_address(0)))                                  \
			return real ? real arguments : DRIVER_NOT_SUPPORTED;                                 \
		int result = before;                                                                         \
		if (result == 0) {                                                                           \
			result = real arguments;                                                             \
			result = after;                                                                      \
		}                                                                                            \
		front_end_leave();                                                                           \
		return result;                                                                               \
	}                                                                                                    \
	EXPORT int name parameters
/* NOLINTEND(*-macro-parentheses) */
