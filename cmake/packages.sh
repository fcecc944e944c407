# Sourced by ./dev. `need GROUP...` makes sure that the groups' packages are there.

# Each line is a Debian package, then how to find it elsewhere: a command, or a <header>.
packages_in() {
  case $1 in
    library)
      printf '%s\n' 'g++ g++' 'cmake cmake' 'ninja-build ninja' 'ccache' \
        'libboost-dev <boost/hana.hpp>' 'libxsimd-dev <xsimd/xsimd.hpp>' \
        'nlohmann-json3-dev <nlohmann/json.hpp>' ;;
    openblas) echo 'libopenblas-openmp-dev <cblas.h> <openblas/cblas.h>' ;;
    benchmark) echo 'libbenchmark-dev <benchmark/benchmark.h>' ;;
    peers) printf '%s\n' 'libxsmm-dev <libxsmm.h>' 'python3-venv python3' ;;
    python) echo 'python3 python3' ;;
    testing)
      printf '%s\n' 'catch2 <catch2/catch.hpp> <catch2/catch_all.hpp>' \
        'libboost-context-dev <boost/context/fiber.hpp>' ;;
    exchange)
      printf '%s\n' 'libeigen3-dev <eigen3/Eigen/Core>' 'libdlpack-dev <dlpack/dlpack.h>' \
        'python3-numpy' 'git git' 'pkgconf pkg-config' 'file' ;;
    emulation) echo 'qemu-user qemu-x86_64' ;;
    matrix)
      printf '%s\n' 'g++-12 g++-12' 'clang-16 clang++-16' \
        'g++-aarch64-linux-gnu aarch64-linux-gnu-g++' 'libc++-19-dev' 'libc++abi-19-dev' \
        'g++-mingw-w64-x86-64-posix x86_64-w64-mingw32-g++-posix' 'wine' 'wine64' ;;
    tuning) printf '%s\n' 'libxgboost-dev <xgboost/c_api.h>' 'libopenmpi-dev' 'openmpi-bin' ;;
    clang) printf '%s\n' 'clang-19 clang++-19' 'libomp-19-dev' 'libclang-rt-19-dev' ;;
    linters) printf '%s\n' 'clang-format-19 clang-format-19' 'clang-tidy-22 clang-tidy-22' 'python3-venv' ;;
  esac
}

is_debian() { command -v dpkg-query >/dev/null && command -v apt-get >/dev/null; }

is_present() { # PACKAGE [PROBE...]; a package with no probe is optional outside Debian
  if is_debian; then
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
    return
  fi
  shift
  (($# == 0)) && return
  for probe; do
    if [[ $probe == '<'* ]]; then
      echo "#include $probe" | "${CXX:-c++}" -std=c++20 -E -x c++ - &>/dev/null && return
    else
      command -v "$probe" >/dev/null && return
    fi
  done
  return 1
}

need() {
  local missing=() group entry
  for group; do
    while read -ra entry; do
      is_present "${entry[@]}" || missing+=("${entry[0]}")
    done < <(packages_in "$group")
  done
  ((${#missing[@]} == 0)) && return

  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if ! is_debian || ! command -v "${as_root[0]:-apt-get}" >/dev/null; then
    echo "Please install these, given by their Debian names: ${missing[*]}" >&2
    exit 1
  fi
  echo "Installing ${missing[*]}" >&2
  local alone=(flock "${BASH_SOURCE[0]}" "${as_root[@]}")  # Several commands may run at once.
  "${alone[@]}" apt-get update -q >&2
  "${alone[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qy --no-install-recommends "${missing[@]}" >&2
}
