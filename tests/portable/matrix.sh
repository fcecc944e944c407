#!/usr/bin/env bash
# Builds Weft with other compilers, standards, libraries and instruction sets, and runs what this
# machine can. It is ./dev matrix.
#   matrix.sh [PATTERN]   takes only the rows whose names match
set -uo pipefail
cd "$(dirname "$0")/../.."

pattern=${1:-}
out=$PWD/build/matrix
newer=${WEFT_NEWER_PREFIX:-$out/newer}
mkdir -p "$out"

if [[ ! -d $newer/include/xsimd || ! -e $newer/lib/libxgboost.so || ! -x $newer/bin/g++ ]]; then
  installer=$(command -v micromamba mamba conda | head -1)
  [[ -d $newer/conda-meta ]] && action=install || action=create
  if [[ -z $installer ]] || ! "$installer" "$action" -qy -p "$newer" -c conda-forge \
    gxx xsimd=14 catch2=3 dlpack=1 'libxgboost>=3[build=cpu*]'; then
    echo "Set WEFT_NEWER_PREFIX to a prefix with the newest g++, xsimd 14, Catch2 3 and XGBoost 3," \
      "or install micromamba." >&2
    exit 1
  fi
fi

# A row returns one of these if it has built, but could not run; or could not be tried.
only_compiled=77
untried=78

sse2=(-march=x86-64)
avx2=(-march=x86-64-v3)
avx512=(-march=x86-64-v4)
xsimd14=(-isystem "$newer/include")
arm=$(command -v qemu-aarch64)
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

# A compiler with system headers of its own must find Weft's dependencies, but no more of /usr/include.
mkdir -p "$out/dependencies"
ln -sf /usr/include/{boost,nlohmann,xsimd} "$out/dependencies"
dependencies=(-idirafter "$out/dependencies")

limits_of() { # COMPILER
  [[ $1 == clang* ]] && echo -fconstexpr-steps=134217728 || echo -fconstexpr-ops-limit=1073741824
}

# Builds tests/portable/NAME.cpp, and runs it.
program() { # NAME COMPILER [FLAGS...]
  local source=tests/portable/$1.cpp built=$directory/$1
  shift
  "$@" "$(limits_of "$1")" -Wall -Wextra -Wpedantic -Werror -Iinclude -Iexamples "$source" \
    -o "$built" || return
  case $* in
    aarch64*) "$arm" "$built" ;;
    *mingw32*) under_wine "$built.exe" ;;
    *x86-64-v4*) grep -q avx512vl /proc/cpuinfo || return $only_compiled ;;&
    *x86-64-v3*) grep -q avx2 /proc/cpuinfo || return $only_compiled ;;&
    *) "$built" ;;
  esac
}

under_wine() { # PROGRAM
  command -v wine >/dev/null || return $only_compiled
  LC_ALL=C.UTF-8 WINEPREFIX=$out/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= wine "$1"
}

# The kernels of kernels.cpp, against plain loops.
kernels() { program kernels "$@" -O2; }

# All that needs no Linux: those kernels, the interpreter, .npy files and graphs.
portable() { # COMPILER [FLAGS...]
  program run_time "$@" -O0 || (($? == only_compiled)) || return
  kernels "$@"
}

# Every entry header, with the definitions behind them.
headers() { # COMPILER [FLAGS...]
  "$@" -fsyntax-only -Wall -Wextra -Wpedantic -Werror -Iinclude -include weft/dlpack.hpp \
    -include weft/graph.hpp -x c++ /dev/null
}

kernels_and_headers() { headers "$@" && kernels "$@"; }

from_cuda() {
  command -v nvcc >/dev/null || return $untried
  nvcc -std=c++20 -O2 -Iinclude -Iexamples -x cu tests/portable/kernels.cpp -o "$directory/kernels" \
    -Xcompiler "$(limits_of g++)" && "$directory/kernels"
}

# The tests of built kernels, which compare the walker, the JIT, the interpreter and the reference.
suite() { # [CMake options]
  cmake -S . -B "$directory" -G Ninja -DWEFT_BUILD_TESTS=ON -DWEFT_TEST_SUITES=kernel "$@" &&
    cmake --build "$directory" --parallel 1 &&
    ctest --test-dir "$directory" --output-on-failure --no-tests=error
}

# The tuner's tests, with XGBoost's newest release in the place of the system's. It needs a newer
# C++ library, too.
tuner() {
  cmake -S . -B "$directory" -G Ninja -DWEFT_BUILD_TESTS=ON -DWEFT_TEST_SUITES=tune \
    -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-O1 -DWEFT_OPENMP=OFF &&
    cmake --build "$directory" --parallel 1 --target tune_tests &&
    LD_PRELOAD=$newer/lib/libstdc++.so.6 WEFT_XGBOOST=$newer/lib/libxgboost.so "$directory/tests/tune_tests"
}

# The fuzzer, with many of its programs built for Arm. It is one unit, so the library is built once.
fuzzer_on_arm() {
  local compiler=$PWD/tests/portable/cross_compiler.sh source
  for source in tests/fuzz/*.cpp tests/harness/on_gpu.cpp; do
    [[ $source == *_test.cpp ]] || echo "#include \"$PWD/$source\""
  done >"$directory/fuzzer.cpp"
  "$compiler" -std=c++20 -O1 -Iinclude -Itests "$directory/fuzzer.cpp" -o "$directory/fuzzer" &&
    "$arm" "$directory/fuzzer" "--compiler=$compiler" --programs=900 --jit-every=1 --save-every=0 \
      --compile-every=0 --emulate-every=0
}

# One program, on emulated processors that lack what some of its kernels need.
dispatches() {
  local program=$directory/examples/example_dispatch
  unset QEMU_LD_PREFIX
  cmake -S . -B "$directory" -G Ninja -DWEFT_BUILD_EXAMPLES=ON -DCMAKE_BUILD_TYPE=Debug &&
    cmake --build "$directory" --parallel 1 --target example_dispatch &&
    qemu-x86_64 -cpu qemu64 "$program" | grep 'right, with 4 lanes' &&
    qemu-x86_64 -cpu Haswell "$program" | grep 'right, with 8 lanes' &&
    cmake -S tests/portable/dispatch -B "$directory/leaks" -G Ninja -DSTRAY=ON &&
    { ! cmake --build "$directory/leaks"; } | grep 'defines _Z5strayf' &&
    cmake "$directory/leaks" -DSTRAY=OFF && cmake --build "$directory/leaks" &&
    qemu-x86_64 -cpu qemu64 "$directory/leaks/leaks"
}

run_row() {
  local name=$1 directory=$out/${1//[^a-zA-Z0-9]/_} verdict
  mkdir -p "$directory"
  "${@:2}" >"$directory/log" 2>&1
  case $? in
    0) verdict="ran" ;;
    "$only_compiled") verdict="only compiled" ;;
    "$untried") verdict="not tried: there is no such compiler" ;;
    *) verdict="FAILED: see $directory/log" ;;
  esac
  printf '%-62s %s\n' "$name" "$verdict"
}

row() { # NAME COMMAND...
  [[ $1 =~ $pattern ]] || return 0
  while (($(jobs -pr | wc -l) >= ${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)})); do wait -n; done
  run_row "$@" &
}

# g++ 12 forgets the diagnostic pragmas of a precompiled header, so the first row has none.
rows() {
  row "suite: g++ 12, C++20, NEON, xsimd 8.1, Catch2 2, OpenMP" suite -DCMAKE_CXX_FLAGS=-O1 \
    -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
    -DCMAKE_CXX_COMPILER="$PWD/tests/portable/cross_compiler.sh" -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CROSSCOMPILING_EMULATOR="$arm"
  row "suite: clang 16, C++23, AVX2, xsimd 14, Catch2 3" suite -DCMAKE_CXX_FLAGS="-O1 ${avx2[*]}" \
    -DCMAKE_CXX_COMPILER=clang++-16 -DCMAKE_CXX_STANDARD=23 -DWEFT_OPENMP=OFF \
    -DWEFT_XSIMD_INCLUDE_DIR="$newer/include" -DCatch2_DIR="$newer/lib/cmake/Catch2" \
    -DCMAKE_EXE_LINKER_FLAGS="-L$newer/lib -Wl,-rpath,$newer/lib"
  row "kernels: nvcc, C++20, SSE2, xsimd 8.1" from_cuda
  row "kernels: g++ 12, C++23, AVX2, xsimd 14, OpenMP" \
    kernels_and_headers g++-12 -std=c++23 "${avx2[@]}" "${xsimd14[@]}" -fopenmp
  row "kernels: g++ 12, C++20, SSE2, xsimd 8.1, no exceptions" \
    kernels g++-12 -std=c++20 "${sse2[@]}" -fno-exceptions -fno-rtti
  row "kernels: g++ 12, C++20, AVX-512, xsimd 8.1" kernels g++-12 -std=c++20 "${avx512[@]}"
  row "kernels: g++ 12, C++20, NEON, xsimd 14" kernels aarch64-linux-gnu-g++ -std=c++20 "${xsimd14[@]}"
  row "kernels: clang 16, C++20, SSE2, xsimd 8.1" kernels_and_headers clang++-16 -std=c++20 "${sse2[@]}"
  row "kernels: clang 19, C++23, AVX2, xsimd 8.1, OpenMP" \
    kernels_and_headers clang++-19 -std=c++23 "${avx2[@]}" -fopenmp
  row "kernels: clang 19, C++20, AVX-512, xsimd 14, no exceptions" \
    kernels clang++-19 -std=c++20 "${avx512[@]}" "${xsimd14[@]}" -fno-exceptions
  row "portable: the newest g++, C++23, AVX2, xsimd 14, OpenMP" portable "$newer/bin/g++" \
    -std=c++23 "${avx2[@]}" "${xsimd14[@]}" "${dependencies[@]}" -fopenmp -Wl,-rpath,"$newer/lib"
  row "portable: clang 19 with libc++, C++20, SSE2, xsimd 8.1" \
    portable clang++-19 -std=c++20 -stdlib=libc++ "${sse2[@]}"
  # Unoptimised, each inline function is a section, and their names overflow the table of binutils
  # 2.40. In a whole program they all share one.
  row "portable: MinGW's g++ 12, C++20, SSE2, xsimd 8.1, OpenMP" portable \
    x86_64-w64-mingw32-g++-posix -std=c++20 "${dependencies[@]}" -fopenmp -static -fwhole-program
  row "fuzzer: g++ 12, NEON" fuzzer_on_arm
  row "tuner: clang 19, the newest XGBoost" tuner
  row "dispatch: g++ 12, on processors with SSE2 and with AVX2" dispatches
  wait
}

rows | tee "$out/verdicts.txt"
[[ -s $out/verdicts.txt ]] && ! grep -q FAILED "$out/verdicts.txt"
