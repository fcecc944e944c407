"""Times PyTorch's attention in float16, with the back end that PyTorch chooses.

usage: attention.py full|causal BATCH HEADS LENGTH WIDTH
"""

import statistics
import sys
import time

import torch  # type: ignore[import-not-found]

CALLS = 20
ROUNDS = 9


def main() -> None:
    shape = [int(extent) for extent in sys.argv[2:]]
    inputs = [torch.empty(shape, device="cuda", dtype=torch.half).uniform_(-1, 1) for _ in range(3)]
    times = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            torch.nn.functional.scaled_dot_product_attention(
                *inputs, is_causal=sys.argv[1] == "causal"
            )
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / CALLS)
    print("seconds", statistics.median(times))


if __name__ == "__main__":
    main()
