// A WebGPU program whose shader reads the size of its grid. It prints a hash of the results.
const code: string = `
	@group(0) @binding(0) var<storage, read_write> results: array<u32>;

	@compute @workgroup_size(64)
	fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
		let at = id.x + id.y * groups.x * 64;
		var value = results[at] + at + groups.y;
		for (var i = 0; i < 300; i++) {
			value = (value * 1664525 + 1013904223) ^ (value >> 13);
		}
		results[at] = value;
	}`;
const width: number = 50, height: number = 41, size: number = width * height * 64 * 4;

const adapter: GPUAdapter | null = await navigator.gpu.requestAdapter();
if (!adapter) throw new Error("there is no adapter");
const device: GPUDevice = await adapter.requestDevice();
const results: GPUBuffer = device.createBuffer({ size, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC });
const copy: GPUBuffer = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
const pipeline: GPUComputePipeline = device.createComputePipeline({
	layout: "auto",
	compute: { module: device.createShaderModule({ code }), entryPoint: "main" },
});
const bindings: GPUBindGroup = device.createBindGroup({
	layout: pipeline.getBindGroupLayout(0),
	entries: [{ binding: 0, resource: { buffer: results } }],
});

for (let turn: number = 0; turn < 4; turn++) {
	const encoder: GPUCommandEncoder = device.createCommandEncoder();
	const pass: GPUComputePassEncoder = encoder.beginComputePass();
	pass.setPipeline(pipeline);
	pass.setBindGroup(0, bindings);
	pass.dispatchWorkgroups(width, height);
	pass.end();
	encoder.copyBufferToBuffer(results, 0, copy, 0, size);
	device.queue.submit([encoder.finish()]);
}
await copy.mapAsync(GPUMapMode.READ);
const words: Uint32Array = new Uint32Array(copy.getMappedRange());
console.log("hash", words.reduce((hash: number, word: number): number => (Math.imul(hash, 31) + word) >>> 0, 0));
