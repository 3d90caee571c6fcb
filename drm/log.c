#include "drm/log.h"

#include "drm/backend.h"
#include "drm/log_signature.h"
#include "drm/private.h"

#include <ctype.h>
#include <pthread.h>

/* What comes before a line's wording. */
struct prefix {
	bool is_other_gt, has_drm_tag;
	const struct gpu_backend *backend; /* NULL: none that is known */
	char driver[GPU_NAME_SIZE], device[GPU_NAME_SIZE];
};

static const struct log_signature core_signatures[] = {
	{ "device wedged, but recovered through reset", GPU_EVENT_RECOVERED, GPU_RESET_NONE, LOG_UNIQUE },
	{ "device wedged, but no recovery needed", GPU_EVENT_RECOVERED, GPU_RESET_NONE, LOG_UNIQUE },
	{ "device wedged, needs recovery", GPU_EVENT_FAILED, GPU_RESET_NONE, LOG_UNIQUE },
	{ 0 },
};

static size_t name_length(const char *text, const char *others)
{
	const char *end = text;

	while (isalnum((unsigned char)*end) || *end == '_' || *end == '-' || (*end && strchr(others, *end)))
		end++;
	return end - text;
}

/* "amdgpu 0000:03:00.0: ", as dev_printk() writes it. */
static const char *skip_device(const char *text, struct prefix *prefix)
{
	const size_t driver_length = name_length(text, "");

	if (driver_length == 0 || driver_length >= GPU_NAME_SIZE || text[driver_length] != ' ')
		return text;

	const char *device = text + driver_length + 1;
	const size_t length = name_length(device, ".:@,");
	if (length < 4 || length > GPU_NAME_SIZE || device[length - 1] != ':' || !strchr(" ", device[length]))
		return text;
	/* A host may be named after its GPU. */
	if (after_prefix(device, "kernel:"))
		return text;
	/* A PCI address and a platform device both have a dot; two words of a sentence do not. */
	prefix->backend = gpu_backend_named(text, driver_length);
	if (!prefix->backend && !memchr(device, '.', length))
		return text;
	/* A device with no driver of its own is named by its bus. */
	if (!after_prefix(text, "platform "))
		*(char *)mempcpy(prefix->driver, text, driver_length) = '\0';
	*(char *)mempcpy(prefix->device, device, length - 1) = '\0';
	return device + length;
}

/* "amdgpu_job_timedout [amdgpu]]", or only "amdgpu_job_timedout]" where the driver is built in. */
static const char *skip_function(const char *function, struct prefix *prefix)
{
	const char *end = function + name_length(function, ".");
	const char *module = after_prefix(end, " [");
	const char *name = module ?: function;
	const size_t length = module ? name_length(name, "") : strcspn(name, "_]");

	end = module ? after_prefix(module + length, "]]") : after_prefix(end, "]");
	if (end && !prefix->backend && !prefix->driver[0])
		prefix->backend = gpu_backend_named(name, length);
	return end;
}

/* Returns what follows one tag, or NULL if there is none. */
static const char *skip_tag(const char *text, struct prefix *prefix)
{
	const char *rest;

	if (*text == '[') {
		rest = after_prefix(text, "[drm:");
		rest = rest ? skip_function(rest, prefix) : after_prefix(text, "[drm]");
		prefix->has_drm_tag |= rest != NULL;
		return rest;
	}
	/* Markdown takes the stars for emphasis. */
	if ((rest = after_prefix(text, "*ERROR*") ?: after_prefix(text, "ERROR ")))
		return rest;

	text = after_prefix(text, "drm/") ?: text;
	const size_t length = name_length(text, "");
	if (text[length] != ':')
		return NULL;
	prefix->is_other_gt |= after_prefix(text, "GT") && !after_prefix(text, "GT0:");
	if (after_prefix(text, "GT") || after_prefix(text, "Tile") || after_prefix(text, "GUC:"))
		return text + length + 1;

	const struct gpu_backend *backend = gpu_backend_named(text, length);
	if (!prefix->backend && !prefix->driver[0])
		prefix->backend = backend;
	return backend && backend == prefix->backend ? text + length + 1 : NULL;
}

static const char *skip_prefix(const char *text, struct prefix *ret)
{
	ret->backend = NULL;
	ret->is_other_gt = ret->has_drm_tag = false;
	ret->driver[0] = ret->device[0] = '\0';
	for (const char *rest = skip_device(text, ret); rest; rest = skip_tag(text, ret))
		text = rest + strspn(rest, " \t");
	return text;
}

static enum gpu_blame blame_of(const struct log_signature *signature)
{
	if (signature->flags & LOG_REQUEST_LIMIT)
		return GPU_BLAME_REQUEST_LIMIT;
	if (signature->flags & LOG_DRIVER)
		return GPU_BLAME_DRIVER;
	if (signature->flags & LOG_HARDWARE || signature->type == GPU_EVENT_LOST)
		return GPU_BLAME_HARDWARE;
	return signature->type == GPU_EVENT_FAILED ? GPU_BLAME_DRIVER : GPU_BLAME_PROGRAM;
}

static bool match_signature(const struct log_signature *signature, const char *text, struct gpu_event *ret)
{
	if (signature->pattern[0] != '%' && signature->pattern[0] != text[0])
		return false;
	*ret = (struct gpu_event){ .type = signature->type,
				   .reach = signature->reach,
				   .blame = blame_of(signature),
				   .is_over = signature->flags & LOG_RECOVERED,
				   .is_symptom = signature->flags & LOG_SYMPTOM,
				   .is_follow_up = signature->flags & LOG_FOLLOW_UP };
	return log_pattern_match(signature->pattern, text, ret);
}

static const struct log_signature *find_signature(const struct log_signature *list, const char *text,
						  struct gpu_event *ret)
{
	for (; list && list->pattern; list++)
		if (match_signature(list, text, ret))
			return list;
	return NULL;
}

/* A pasted log tries these on every word of a prefix, so they are picked out once. */
static struct unique {
	const struct log_signature *signature; /* NULL ends the list */
	const struct gpu_backend *author;
} uniques[LOG_UNIQUE_MAX + 1];

static void list_uniques(void)
{
	size_t count = 0;

	for (const struct gpu_backend *const *backend = gpu_backends; (*backend)->driver; backend++)
		for (const struct log_signature *one = (*backend)->signatures; one && one->pattern; one++)
			if (one->flags & LOG_UNIQUE && count < LOG_UNIQUE_MAX)
				uniques[count++] = (struct unique){ one, *backend };
}

static const struct unique *find_unique(const char *text, struct gpu_event *ret)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, list_uniques);
	for (const struct unique *unique = uniques; unique->signature; unique++)
		if (unique->signature->pattern[0] == text[0] && match_signature(unique->signature, text, ret))
			return unique;
	return NULL;
}

/*
 * As in "name[70]: segfault at 0 ... in file", where anyone can choose the name, and a long one for the file.
 */
static bool begins_with_process(const char *message)
{
	for (size_t i = 0; i <= LOG_KERNEL_NAME_LENGTH && message[i]; i++) {
		const size_t digits = message[i] == '[' ? strspn(message + i + 1, "0123456789") : 0;

		if (digits > 0 && message[i + 1 + digits] == ']')
			return true;
	}
	return false;
}

/* Leaves in `ret` what the line's pattern has taken from it, and the driver. */
static const struct log_signature *identify(const char *message, struct prefix *prefix, struct gpu_event *ret)
{
	const char *text = skip_prefix(message, prefix);
	const struct gpu_backend *author = prefix->backend;
	const struct log_signature *found = author ? find_signature(author->signatures, text, ret) : NULL;
	const struct unique *unique = NULL;

	if (!found && !(found = find_signature(core_signatures, text, ret)))
		unique = find_unique(text, ret);
	/* A wording may be unique only with its tag. */
	if (!found && !unique && prefix->has_drm_tag)
		unique = find_unique(message, ret);
	if (unique) {
		found = unique->signature;
		author = unique->author;
	}
	if (!found || begins_with_process(message))
		return NULL;
	author = prefix->backend ?: author;
	snprintf(ret->driver, sizeof(ret->driver), "%s",
		 prefix->backend || (author && !prefix->driver[0]) ? author->driver : prefix->driver);
	return found;
}

static void complete_event(const struct log_signature *found, const struct prefix *prefix,
			   struct gpu_event *ret)
{
	/* amdkfd names itself in place of the GPU. */
	if (!ret->device[0] && !(found->flags & LOG_NO_DEVICE) && strchr(prefix->device, '.'))
		snprintf(ret->device, sizeof(ret->device), "%s", prefix->device);
	/* As in "process  pid 0" and "no process [-1]". */
	if (ret->pid == 0 && ret->process[0] && strstr(found->pattern, "%p"))
		ret->process[0] = '\0';

	/* Intel's video engines can be a GT of their own, whose reset leaves computing alone. */
	if (prefix->is_other_gt)
		ret->reach = MIN(ret->reach, GPU_RESET_CONTEXT);

	const struct gpu_xid *xid = gpu_log_find_xid(ret->xid);
	if (xid) {
		ret->type = xid->type;
		ret->reach = xid->reach;
		ret->blame = xid->blame;
	}
}

bool gpu_log_parse(const char *message, struct gpu_event *ret)
{
	return gpu_log_judge(message, ret) == GPU_LOG_EVENT;
}

bool gpu_log_is_drivers(const char *message)
{
	struct prefix prefix;
	struct gpu_event event;
	const struct log_signature *found = identify(message, &prefix, &event);

	return prefix.backend || prefix.has_drm_tag ||
	       (found && !(found->flags & (LOG_HARMLESS | LOG_DETAIL | LOG_UNKNOWN)));
}

const char *gpu_log_wording(const char *message)
{
	struct prefix prefix;
	const char *text = skip_prefix(message, &prefix);

	return prefix.backend || prefix.has_drm_tag ? text : NULL;
}

enum gpu_log_verdict gpu_log_judge(const char *message, struct gpu_event *ret)
{
	struct prefix prefix;
	const struct log_signature *found = identify(message, &prefix, ret);

	if (found && found->flags & (LOG_HARMLESS | LOG_DETAIL))
		return found->flags & LOG_DETAIL ? GPU_LOG_DETAIL : GPU_LOG_NOTHING;
	if (found && !(found->flags & LOG_UNKNOWN)) {
		complete_event(found, &prefix, ret);
		return GPU_LOG_EVENT;
	}

	const bool is_about_gpu = prefix.backend || prefix.has_drm_tag || log_words_name_a_gpu(message);
	return is_about_gpu && !begins_with_process(message) && log_words_tell_of_trouble(message)
		       ? GPU_LOG_SUSPECT
		       : GPU_LOG_NOTHING;
}

bool gpu_log_is_pci_address(const char *device)
{
	struct gpu_event event = { 0 };

	return log_pattern_match("%D", device, &event) && strcmp(event.device, device) == 0;
}

const struct gpu_xid *gpu_log_find_xid(unsigned number)
{
	for (const struct gpu_xid *xid = nvidia_xids; xid->number; xid++)
		if (xid->number == number)
			return xid;
	return NULL;
}
