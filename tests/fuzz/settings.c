#include "lib/policy/policy.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

/* Returns the normal form, or NULL if the text is refused. */
static char *normalise(const void *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("settings", MFD_CLOEXEC);
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_error error = { .text = "" };
	char path[64], *text = NULL;

	REQUIRE(write(fd, data, size) == (ssize_t)size && FORMAT_INTO(path, "/proc/self/fd/%d", fd));
	if (policy_load_file(path, &policy, &error) < 0) {
		REQUIRE(error.text[0]);
		return NULL;
	}

	FILE *out = open_memstream(&text, &size);
	policy_print(policy, out);
	fclose(out);
	return text;
}

/* Leaves out the comments, which say where each value came from. */
static void require_same_settings(char *left, char *right)
{
	while (left || right) {
		REQUIRE(left && right);

		const char *a = strsep(&left, "\n"), *b = strsep(&right, "\n");
		REQUIRE(strncmp(a, b, strcspn(a, "#") + 1) == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *normal = normalise(data, size);
	AUTO_FREE char *again = normal ? normalise(normal, strlen(normal)) : NULL;

	require_same_settings(normal, again);
	return 0;
}
