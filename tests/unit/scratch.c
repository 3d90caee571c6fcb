#include "tests/unit/unit.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static char directory[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_directory(void)
{
	nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void)
{
	if (!directory[0]) {
		assert_true(FORMAT_INTO(directory, "%s/gpunice-test-XXXXXX", getenv("TMPDIR") ?: "/tmp"));
		assert_non_null(mkdtemp(directory));
		atexit(remove_directory);
	}
	return directory;
}

const char *scratch_file(const char *name, const char *text)
{
	static char path[PATH_MAX];

	assert_true(FORMAT_INTO(path, "%s/%s", scratch_directory(), name));
	for (char *slash = strchr(path + strlen(directory) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	AUTO_FCLOSE FILE *file = fopen(path, "we");
	assert_true(file && fputs(text, file) >= 0);
	return path;
}
