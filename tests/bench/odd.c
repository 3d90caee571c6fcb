/* Programs that are odd but lawful, for the command-line tests. OpenCL is loaded by hand, so it can be
 * unloaded. */
#include "base/base.h"
#include "kernels/icd/opencl.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>

#define CL(name) ((typeof(name) *)dlsym(loader, #name))
#define ITEMS 2048

static const char source[] = "kernel void k(global volatile uint *flag, uint rounds) {\n"
			     "  uint x = get_global_id(0);\n"
			     "  for (uint i = 0; i < rounds; i++) x = x * 69069 + i;\n"
			     "  flag[1] = x;\n"
			     "}\n";

/* llvmpipe ends any loop after 65,535 turns, so there it takes a large launch that cannot be cut to hang. */
#define SPINNING_ITEMS (1 << 17)
static const char spinning_source[] =
	"#undef get_group_id\n"
	"kernel void k(global volatile uint *flag, uint rounds) { while (flag[0]) atomic_add(flag + 1, rounds); }\n";

static void *loader;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem flag;

static void check(cl_int error)
{
	if (error)
		errx(EXIT_FAILURE, "OpenCL error %d", error);
}

static void begin(cl_command_queue_properties queue_flags, cl_uint rounds, const char *text)
{
	cl_platform_id platform;
	cl_device_id device;

	loader = dlopen("libOpenCL.so.1", RTLD_NOW);
	check(CL(clGetPlatformIDs)(1, &platform, NULL));
	check(CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
	queue = CL(clCreateCommandQueue)(context, device, queue_flags, NULL);
	program = CL(clCreateProgramWithSource)(context, 1, &text, NULL, NULL);
	check(CL(clBuildProgram)(program, 0, NULL, NULL, NULL, NULL));
	kernel = CL(clCreateKernel)(program, "k", NULL);
	flag = CL(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, 2 * sizeof(cl_uint), (cl_uint[2]){ 0 },
				  NULL);
	check(CL(clSetKernelArg)(kernel, 0, sizeof(flag), &flag));
	check(CL(clSetKernelArg)(kernel, 1, sizeof(rounds), &rounds));
}

static void launch(size_t items)
{
	check(CL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &items, &(size_t){ 8 }, 0, NULL, NULL));
}

static void end(void)
{
	check(CL(clReleaseMemObject)(flag) | CL(clReleaseKernel)(kernel) | CL(clReleaseProgram)(program) |
	      CL(clReleaseCommandQueue)(queue) | CL(clReleaseContext)(context));
	dlclose(loader);
}

static void unload_with_work_in_flight(long times)
{
	while (times-- > 0) {
		begin(0, 10000, source);
		launch(ITEMS);
		check(CL(clFinish)(queue));
		launch(ITEMS);
		check(CL(clFlush)(queue));
		cl_command_queue kept = queue;
		check(CL(clRetainCommandQueue)(kept));
		end();
		sleep_ns(100 * NS_PER_MS);
		loader = dlopen("libOpenCL.so.1", RTLD_NOW);
		check(CL(clFinish)(kept) | CL(clReleaseCommandQueue)(kept));
		dlclose(loader);
	}
}

/* The file gets the number of a closed stream, and must hold only what the program puts there. */
static void print_into_closed_streams(const char *path)
{
	begin(0, 1, source);
	for (int i = 0; i < 1000; i++)
		check(write(1 + i % 2, source, sizeof(source)) >= 0);
	while (fcntl(STDERR_FILENO, F_GETFD) < 0)
		check(open(path, O_WRONLY | O_CREAT, 0600) < 0);
	CL(clCreateBuffer)(context, 0, 1 << 20, NULL, NULL);
	launch(ITEMS);
	check(CL(clFinish)(queue));
	end();
}

static void queue_out_of_order(long count)
{
	begin(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1, source);
	launch(8);
	check(CL(clFinish)(queue));
	const int64_t start_ns = now_ns();
	while (count-- > 0)
		launch(8);
	check(CL(clFinish)(queue));
	printf("seconds %.6f\n", (double)(now_ns() - start_ns) / NS_PER_S);
	end();
}

static void spin_after_short_launches(long count)
{
	begin(0, 1, spinning_source);
	while (count-- > 0) {
		launch(SPINNING_ITEMS);
		check(CL(clFinish)(queue));
	}
	check(CL(clEnqueueWriteBuffer)(queue, flag, CL_TRUE, 0, 1, "1", 0, NULL, NULL));
	launch(SPINNING_ITEMS);
	check(CL(clFinish)(queue));
	end();
}

/* A kernel that runs in no time, but that runtimes which compile at the first launch take seconds for. */
static void launch_a_huge_kernel(long lines)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	fputs("kernel void k(global uint *flag, uint x) {\n", file);
	for (long i = 0; i < lines; i++)
		fprintf(file, "if (flag[x & 1] == get_global_id(0) + %ld) flag[1] = x = x * %ld + 1;\n", i,
			i + 3);
	fputs("}\n", file);
	fclose(file);
	begin(0, 1, text);
	const int64_t start_ns = now_ns();
	launch(8);
	check(CL(clFinish)(queue));
	printf("seconds %.6f\n", (double)(now_ns() - start_ns) / NS_PER_S);
	end();
}

int main(int argc, char **argv)
{
	const char *name = argc == 3 ? argv[1] : "";
	const long number = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (strcmp(name, "unload") == 0)
		unload_with_work_in_flight(number);
	else if (strcmp(name, "print") == 0)
		print_into_closed_streams(argv[2]);
	else if (strcmp(name, "out-of-order") == 0)
		queue_out_of_order(number);
	else if (strcmp(name, "spin") == 0)
		spin_after_short_launches(number);
	else if (strcmp(name, "compile") == 0)
		launch_a_huge_kernel(number);
	else
		errx(EXIT_FAILURE,
		     "usage: odd unload TIMES | print FILE | out-of-order COUNT | spin AFTER | compile LINES");
	return EXIT_SUCCESS;
}
