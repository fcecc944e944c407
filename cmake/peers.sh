# Sourced by ./dev. Installs current releases of the libraries that Weft is measured against, under
# build/peers. Debian's are years older, and slower. cmake/Peers.cmake finds them.

peers=$PWD/build/peers

has_micromamba() { command -v micromamba >/dev/null; }

# The stamp lists what was asked for, and is written last. So a new version is installed, and
# neither CMake nor a later command takes half an installation for a whole one.
install_peer() { # FOLDER INSTALLER PACKAGE...
  local folder=$peers/$1 packages=("${@:3}")
  mkdir -p "$peers"
  (
    flock 9 # Several commands may run at once.
    [[ $(cat "$folder/installed" 2>/dev/null) == "${packages[*]}" ]] && exit
    echo "Installing ${packages[*]} in build/peers/$1" >&2
    rm -rf "$folder"
    "$2" "$folder" "${packages[@]}" >&2 && echo "${packages[*]}" >"$folder/installed"
  ) 9>"$peers/lock"
}

# The callers name every package, because OpenCV would bring in 180 that we do not load.
from_conda_forge() { # FOLDER PACKAGE...
  micromamba create --quiet --yes --no-deps --override-channels --channel conda-forge \
    --prefix "$@"
}

from_pypi() { # FOLDER PACKAGE...
  python3 -m venv "$peers/python" &&
    "$peers/python/bin/pip" install --quiet --disable-pip-version-check --no-deps --target "$@"
}

# Its OpenMP build shares our thread pool, where the pthread build's pool would spin against ours.
openblas_packages=('libopenblas=0.3.34=openmp*' libgcc libgomp libgfortran5)

install_openblas() {
  install_peer openblas from_conda_forge 'openblas=0.3.34=openmp*' "${openblas_packages[@]}"
}

install_peers() {
  install_openblas
  install_peer libraries from_conda_forge 'onednn=3.13=omp*' eigen=5 'libopencv=4.13=headless*' \
    'libcblas=*=*openblas' 'liblapack=*=*openblas' libstdcxx libzlib "${openblas_packages[@]}"
  install_peer halide from_pypi halide==21.0.0
}

need_peers() {
  if ! has_micromamba; then
    echo "Please install micromamba: the benchmarks' peers come from conda-forge." >&2
    exit 1
  fi
  need peers
  install_peers
}
