"""Usage: frameworks.py torch|jax|cupy results|triton|train|fill. Work for the check of a real GPU, CUDA's or HIP's."""

import importlib
import sys
import time
from typing import Any, Callable

BLOCK_BYTES = 128 << 20
MOST_BLOCKS = 32


def torch_results() -> None:
    import torch

    torch.manual_seed(1)
    torch.backends.cudnn.deterministic = True
    # So that the profiler's count can be set against all that gpunice saw.
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        square = torch.randn(1024, 1024, device="cuda")
        images, weights = torch.randn(8, 16, 64, 64, device="cuda"), torch.randn(16, 16, 3, 3, device="cuda")
        results = [square @ square, torch.nn.functional.conv2d(images, weights), torch.fft.fft(square).abs()]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results.append(square.sin())
        graph.replay()
        sums = [float(result.double().sum()) for result in results]
    on_device = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print("profiled-kernels", sum(not name.startswith(("Memcpy", "Memset")) for name in on_device))
    print("checksum", ",".join(map(repr, sums)))


def torch_triton() -> None:
    import torch

    fused = torch.compile(lambda values: (values.sin() * values).cos())
    print("checksum", float(fused(torch.arange(1 << 20, device="cuda", dtype=torch.float32)).double().sum()))


def torch_train() -> None:
    import torch

    model = torch.nn.Sequential(*[torch.nn.Linear(2048, 2048) for _ in range(4)]).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    batch = torch.randn(4096, 2048, device="cuda")
    start = 0.0
    for step in range(110):
        if step == 10:
            torch.cuda.synchronize()
            start = time.monotonic()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
    torch.cuda.synchronize()
    print("seconds", time.monotonic() - start)


def array_results(numpy: Any) -> None:
    square = numpy.sin(numpy.arange(1 << 20, dtype="float32")).reshape(1024, 1024)
    print("checksum", f"{float((square @ square).sum())!r},{float(abs(numpy.fft.fft(square)).sum())!r}")


def fill(allocate: Callable[[], Any]) -> None:
    blocks: list[Any] = []
    try:
        while len(blocks) < MOST_BLOCKS:
            blocks.append(allocate())
            float(blocks[-1][0])  # JAX fails only here
    except (RuntimeError, MemoryError, ValueError) as error:
        print("refused", type(error).__name__)
    print("held-mib", len(blocks) * BLOCK_BYTES >> 20, flush=True)
    time.sleep(1)  # for nvidia-smi to see


def main(framework: str, task: str) -> None:
    module: Any = importlib.import_module("jax.numpy" if framework == "jax" else framework)
    if task == "fill":
        options = {"device": "cuda"} if framework == "torch" else {}
        fill(lambda: module.ones(BLOCK_BYTES // 4, dtype=module.float32, **options))
    elif framework == "torch":
        {"results": torch_results, "triton": torch_triton, "train": torch_train}[task]()
    else:
        array_results(module)


main(*sys.argv[1:])
