#!/usr/bin/python3
"""Writes a llama model of 9 MB with random weights and a token for each byte, as a GGUF file."""

import random
import struct
import sys

LAYERS, WIDTH, HEADS, HIDDEN = 4, 256, 4, 1024
TOKENS = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
ALIGNMENT = 32


def string(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def number(value: int) -> bytes:
    return struct.pack("<II", UINT32, value)


def array(kind: int, items: list[bytes]) -> bytes:
    return struct.pack("<IIQ", ARRAY, kind, len(items)) + b"".join(items)


def metadata() -> dict[str, bytes]:
    unknown, control, byte = 2, 3, 6
    kinds = [unknown, control, control] + [byte] * 256
    return {
        "general.architecture": struct.pack("<I", STRING) + string("llama"),
        "llama.context_length": number(2048),
        "llama.block_count": number(LAYERS),
        "llama.embedding_length": number(WIDTH),
        "llama.feed_forward_length": number(HIDDEN),
        "llama.attention.head_count": number(HEADS),
        "llama.attention.layer_norm_rms_epsilon": struct.pack("<If", FLOAT32, 1e-5),
        "tokenizer.ggml.model": struct.pack("<I", STRING) + string("llama"),
        "tokenizer.ggml.tokens": array(STRING, [string(token) for token in TOKENS]),
        "tokenizer.ggml.token_type": array(INT32, [struct.pack("<i", kind) for kind in kinds]),
    }


def shapes() -> dict[str, tuple[int, ...]]:
    layer = {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")} | {
        "attn_norm": (WIDTH,),
        "ffn_norm": (WIDTH,),
        "ffn_gate": (WIDTH, HIDDEN),
        "ffn_up": (WIDTH, HIDDEN),
        "ffn_down": (HIDDEN, WIDTH),
    }
    ends = {"token_embd": (WIDTH, len(TOKENS)), "output_norm": (WIDTH,), "output": (WIDTH, len(TOKENS))}
    return ends | {f"blk.{index}.{name}": shape for index in range(LAYERS) for name, shape in layer.items()}


def weights(shape: tuple[int, ...], values: list[bytes]) -> bytes:
    """Norms are ones, as 32-bit floats; matrices are 16-bit."""
    if len(shape) == 1:
        return struct.pack("<f", 1) * shape[0]
    return b"".join(random.choices(values, k=shape[0] * shape[1]))


def main(path: str) -> None:
    random.seed(1)
    values = [struct.pack("<e", random.gauss(0, 0.05)) for _ in range(4096)]
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes()), len(metadata()))
    header += b"".join(string(key) + value for key, value in metadata().items())
    data = bytearray()
    for name, shape in shapes().items():
        is_half = len(shape) > 1
        header += string(f"{name}.weight") + struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, is_half, len(data))
        data += weights(shape, values)
    with open(path, "wb") as file:
        file.write(header + bytes(-len(header) % ALIGNMENT) + data)


if __name__ == "__main__":
    main(sys.argv[1])
