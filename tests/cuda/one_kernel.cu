// For the check of a real GPU: 100 launches through NVIDIA's runtime, and a sum that depends on each.
#include <cstdio>

__global__ void mix(unsigned *values)
{
	values[threadIdx.x] = values[threadIdx.x] * 1664525 + threadIdx.x;
}

int main()
{
	unsigned *values, copy[256], sum = 0;

	cudaMalloc(&values, sizeof(copy));
	cudaMemset(values, 1, sizeof(copy));
	for (int i = 0; i < 100; i++)
		mix<<<1, 256>>>(values);

	const cudaError_t error = cudaMemcpy(copy, values, sizeof(copy), cudaMemcpyDeviceToHost);
	if (error) {
		printf("error %d\n", error);
		return 1;
	}
	for (unsigned value : copy)
		sum += value;
	printf("checksum %u\n", sum);
}
