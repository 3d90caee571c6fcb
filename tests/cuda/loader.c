/* Usage: loader LIBRARY SYMBOL. Opens a library as Python does, and calls its main() or hipMalloc(). */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL, *address;
	void *function = library ? dlsym(library, argv[2]) : NULL;

	if (!function) {
		printf("%s\n", dlerror() ? "not found" : "not found, and no error");
		return 1;
	}
	if (strcmp(argv[2], "main") == 0)
		return ((int (*)(void))function)();
	printf("allocation %d\n", ((int (*)(void **, size_t))function)(&address, 2 << 20));
	return 0;
}
