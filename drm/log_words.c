/* What the words of a line suggest, where no signature says more. */
#include "drm/log_signature.h"
#include "drm/private.h"

#include <ctype.h>

/* Whole words, so that registers such as FAULT_STATUS and functions in a backtrace do not count. */
static const char *const trouble_words[] = {
	"hang",		"hangs",	"hung",	     "hangcheck", "lockup",	   "locked up",
	"deadlock",	"wedged",	"stall",     "stalled",	  "stuck",	   "timeout",
	"timedout",	"time out",	"timed out", "fault",	  "faulted",	   "exception",
	"reset",	"resetting",	"crash",     "crashed",	  "halted",	   "dead",
	"died",		"lost",		"fallen",    "fatal",	  "unrecoverable", "uncorrectable",
	"error",	"errors",	"errored",   "err",	  "fail",	   "failed",
	"failure",	"xid",		"mismatch",  "violation", "no response",   "not responding",
	"unresponsive", "inaccessible",
};

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool is_word_at(const char *text, const char *word)
{
	return strncasecmp(text, word, strlen(word)) == 0 && !is_word_character(text[strlen(word)]);
}

bool log_words_tell_of_trouble(const char *text)
{
	for (const char *at = text; *at; at++) {
		if (at > text && is_word_character(at[-1]))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(trouble_words); i++)
			if (tolower((unsigned char)*at) == trouble_words[i][0] &&
			    is_word_at(at, trouble_words[i]))
				return true;
	}
	return false;
}

/* "GPU" anywhere, or as in "nvgpu: " and "foo 1000.gpu: ". */
bool log_words_name_a_gpu(const char *message)
{
	const char *name = strcasestr(message, "gpu") ?: strcasestr(message, "nvidia");
	const char *space = strchr(message, ' ');

	if (!name)
		return false;
	if (!space || name < space)
		return true;

	const char *end = strchrnul(space + 1, ' ');
	if (name < end && end[-1] == ':')
		return true;
	for (const char *at = strstr(name, "GPU"); at; at = strstr(at + 1, "GPU"))
		if (!is_word_character(at[-1]) && at[3] != '_' && !isalpha((unsigned char)at[3]))
			return true;
	return false;
}

enum gpu_engine_use gpu_log_engine_use(const char *driver, const char *engine)
{
	/* Intel's "rcs" is missing, as compute runs there on chips with no "ccs". */
	static const struct {
		const char *driver, *engine; /* patterns */
		enum gpu_engine_use use;
	} engines[] = {
		{ "radeon", "[34]", GPU_ENGINE_COPY },
		{ "radeon", "[5-7]", GPU_ENGINE_VIDEO },
		{ "lima", "?*", GPU_ENGINE_GRAPHICS },
		{ "*", "gfx*", GPU_ENGINE_GRAPHICS },
		{ "*", "@(sdma|page|bcs|blitter)*", GPU_ENGINE_COPY },
		{ "*", "@(vcs|vecs|bsd|vebox|vcn|uvd|vce|jpeg|vpe)*", GPU_ENGINE_VIDEO },
		{ "*", "@(kiq|mes|gsc|other)*", GPU_ENGINE_FIRMWARE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (matches(engines[i].driver, driver) && matches(engines[i].engine, engine))
			return engines[i].use;
	return GPU_ENGINE_ANY;
}
