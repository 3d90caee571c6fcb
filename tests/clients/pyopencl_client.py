"""Prints digests of what a few PyOpenCL computations give."""

import hashlib

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

SOURCE = """
kernel void place(global uint *out) {
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
        get_group_id(0) * 1000003 + get_group_id(1) * 1009 + get_num_groups(1);
}
"""


def show(name: str, array: cl_array.Array) -> None:
    print(name, hashlib.sha256(array.get().tobytes()).hexdigest())


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)

    grid = cl_array.zeros(queue, (96, 64), np.uint32)
    cl.Program(context, SOURCE).build().place(queue, (64, 96), (8, 4), grid.data)
    show("place", grid)

    values = cl_array.to_device(queue, np.random.default_rng(1).random(100_000, np.float32))
    show("elementwise", values * 3 + values)
    show("sum", cl_array.sum(values))


if __name__ == "__main__":
    main()
