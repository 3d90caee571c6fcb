/* Directories of the user's own for files that a job loads. They stay, as processes may outlive their job. */
#pragma once

/* Makes gpunice/NAME in the first place that will do, for the user alone. To be freed; NULL if none does. */
char *cache_make_directory(const char *name);
