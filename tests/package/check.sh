#!/usr/bin/env bash
# Uses Weft from a project outside the checkout, in every way that docs/install.md gives.
#   check.sh COMPILER
set -euo pipefail

export CXX=$1 CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=1
checkout=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export WEFT_CACHE_DIR=$scratch/cache

fail() { echo "failed: $*" >&2 && exit 1; }
quietly() { "$@" >log 2>&1 || { cat log && fail "$*"; }; }
configure() { cmake -S project -B "$1" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:2}"; }
runs_gemm() { "$1" 50 60 70 | grep -F 'the result is right' || fail "$1"; }

builds() { # DIRECTORY [options]
  echo "$1"
  quietly configure "$@"
  quietly cmake --build "$1"
  runs_gemm "$1/gemm"
  if grep -F gemm.cpp "$1/compile_commands.json" | grep -E ' -(W|march)'; then
    fail "Weft has added flags"
  fi
  [[ -z $(find "$1" -name CTestTestfile.cmake -o -name 'CPack*' -o -name 'libweft*') ]] ||
    fail "Weft has added work of its own"
}

is_refused() { # MESSAGE [options]
  rm -rf refused
  ! configure refused "${@:2}" >log 2>&1 || fail "it was accepted: $*"
  tr -s '\n ' ' ' <log | grep -qF "$1" || { cat log && fail "it does not say $1"; }
}

mkdir project source
cp "$checkout"/tests/package/project/* "$checkout"/examples/{gemm.cpp,gemm_plan.hpp} project
cp -r "$checkout"/{CMakeLists.txt,README.md,cmake,docs,examples,include} source
for header in source/include/weft/*.hpp; do
  [[ $header == *_definitions.hpp ]] || grep -qF "<${header#source/include/}>" project/every_header.hpp ||
    fail "every_header.hpp lacks $header"
done

quietly cmake -S source -B packaging
quietly cmake --install packaging --prefix first_place
quietly cpack --config packaging/CPackConfig.cmake -G TGZ
mv first_place "moved here"
tar -xf weft-*.tar.gz
diff -r "moved here" weft-*/ || fail "the archive is not what is installed"

builds installed -DWAY=package "-DFROM=$scratch/moved here" -DVERSION=0.1 -DWITH_EVERY_HEADER=ON
installed/every_header || fail every_header

if command -v dpkg-deb >/dev/null; then
  quietly cpack --config packaging/CPackConfig.cmake -G DEB
  dpkg-deb -x libweft-dev_*_all.deb debian
  builds from_deb -DWAY=package "-DFROM=$scratch/debian/usr"
fi

git -C source init -q -b main
git -C source add .
git -C source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm Weft
builds fetched -DWAY=fetch "-DFROM=file://$scratch/source"
builds below -DWAY=subdirectory "-DFROM=$scratch/source"

echo "pkg-config, whose flags are a bare -I"
read -ra flags <<<"$(PKG_CONFIG_PATH=$(echo weft-*/share/pkgconfig) pkg-config --cflags weft)"
[[ ${#flags[@]} == 1 && ${flags[0]} == -I* ]] || fail "the flags are ${flags[*]}"
quietly "$CXX" -std=c++20 "${flags[@]}" project/gemm.cpp -o bare
runs_gemm ./bare

echo "what is missing is named"
package=(-DWAY=package "-DFROM=$scratch/moved here")
nothing=(-DCMAKE_FIND_ROOT_PATH="$scratch" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DWEFT_OPENMP=OFF)
core=("${nothing[@]}" -DWEFT_HANA_INCLUDE_DIR="$scratch" -DWEFT_XSIMD_INCLUDE_DIR="$scratch")
is_refused 'version: 0.' "${package[@]}" -DVERSION=99
is_refused libxsimd-dev "${package[@]}" "${nothing[@]}"
is_refused libboost-dev -DWAY=subdirectory "-DFROM=$scratch/source" "${nothing[@]}"
is_refused nlohmann-json3-dev "${package[@]}" "${core[@]}" -DCOMPONENTS=jit
quietly configure without_json "${package[@]}" "${core[@]}"
