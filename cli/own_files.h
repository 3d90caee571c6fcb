/* Writes the files in which a user's own choices are kept. Functions return negative errno. */
#pragma once

#include <stddef.h>

/* Makes the directory of that file, and returns a descriptor that keeps other writers out of it. */
int own_file_lock_directory(const char *path);

/* All or nothing. It writes through a symbolic link, and keeps the file's mode. */
int own_file_replace(const char *path, const char *text, size_t size);
