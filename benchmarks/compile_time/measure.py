"""Times g++ on a few of Weft's programs, beside a file with one matrix product by Eigen.

The files take turns, so that all meet the same noise. Each time is the least of the rounds.
"""

import argparse
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILER = ("g++", "-std=c++20", "-march=native", "-fconstexpr-ops-limit=1073741824", "-Iinclude")


@dataclass(frozen=True)
class Source:
    path: str
    flags: tuple[str, ...] = ()


SOURCES = (
    Source("examples/gemm.cpp"),
    Source("examples/auto_matmul.cpp"),
    Source("benchmarks/compile_time/integral_image.cpp"),
    Source("benchmarks/compile_time/pyramid.cpp"),
    Source("examples/jit.cpp", ("-DWEFT_SEPARATE_COMPILATION",)),
)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_compile(source: Source, level: str) -> float:
    start = children_seconds()
    command = [*COMPILER, level, *source.flags, "-c", source.path, "-o", "/dev/null"]
    subprocess.run(command, cwd=ROOT, check=True)
    return children_seconds() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds

    eigen_flags = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    eigen = Source("benchmarks/compile_time/eigen_product.cpp", tuple(eigen_flags))
    builds = [(eigen, "-O2"), *((source, level) for source in SOURCES for level in ("-O2", "-O3"))]
    times = [[seconds_to_compile(*build) for build in builds] for _ in range(rounds)]
    best = dict(zip(builds, map(min, zip(*times, strict=True)), strict=True))

    print(f"{'':44} {'-O2':>7} {'over Eigen':>11} {'-O3 over -O2':>13}")
    print(f"{eigen.path:44} {best[eigen, '-O2']:5.1f} s")
    for source in SOURCES:
        seconds = best[source, "-O2"]
        over_eigen = seconds / best[eigen, "-O2"]
        over_o2 = best[source, "-O3"] / seconds
        print(f"{source.path:44} {seconds:5.1f} s {over_eigen:11.2f} {over_o2:13.2f}")


if __name__ == "__main__":
    main()
