/*
 * Has NVIDIA's runtime look up its functions, and prints where each that it has kept lies. It does that
 * before it finds that the driver is a stand-in, on which it does not run.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

static int print_functions(struct dl_phdr_info *library, size_t size, void *data)
{
	(void)size, (void)data;
	for (int i = 0; strstr(library->dlpi_name, "libcudart") && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		void **words = (void **)(library->dlpi_addr + segment->p_vaddr);
		Dl_info found;

		for (size_t k = 0; segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
				   k < segment->p_memsz / sizeof(*words);
		     k++)
			if (dladdr(words[k], &found) && found.dli_saddr == words[k] &&
			    strncmp(found.dli_sname ?: "", "cu", 2) == 0)
				printf("%s %s\n", basename(found.dli_fname), found.dli_sname);
	}
	return 0;
}

int main(int argc, char **argv)
{
	void *runtime = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	int (*count_devices)(int *) = runtime ? dlsym(runtime, "cudaGetDeviceCount") : NULL;
	int count;

	if (!count_devices) {
		fprintf(stderr, "Usage: cudart LIBRARY\n");
		return 1;
	}
	printf("result %d\n", count_devices(&count));
	return dl_iterate_phdr(print_functions, NULL);
}
