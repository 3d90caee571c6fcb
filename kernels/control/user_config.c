#include "kernels/control/user_config.h"

#include "base/base.h"

bool user_config_path(const char *config_home, const char *home, const char *name, char ret[PATH_MAX])
{
	if (config_home && *config_home == '/')
		return snprintf(ret, PATH_MAX, "%s/%s", config_home, name) < PATH_MAX;
	return home && *home == '/' && snprintf(ret, PATH_MAX, "%s/.config/%s", home, name) < PATH_MAX;
}

bool user_config_exists(const char *name)
{
	char path[PATH_MAX];

	return user_config_path(secure_getenv("XDG_CONFIG_HOME"), secure_getenv("HOME"), name, path) &&
	       access(path, F_OK) == 0;
}
