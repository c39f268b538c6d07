# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing on Debian 12 or Ubuntu 24.04.

build_packages=(
  g++ cmake ninja-build libcli11-dev libfmt-dev nlohmann-json3-dev libiberty-dev libutf8proc-dev
  libcsv-dev libdw-dev libeigen3-dev ocl-icd-opencl-dev opencl-clhpp-headers pocl-opencl-icd
  libboost-dev libprotozero-dev libsqlite3-dev libzstd-dev libxxhash-dev node-d3
)
test_packages=(
  ccache git libgtest-dev libgmock-dev python3-venv python3-pytest python3-pyopencl clpeak libjemalloc2 time
  gfortran libblas-dev liblapack-dev liblapacke-dev libblas-test libopenblas0-pthread libopenblas64-0-pthread
  libblis4-serial mumps-test python3-numpy python3-scipy liblttng-ust-dev
  openmpi-bin libopenmpi-dev pkgconf python3-pandas file dpkg-dev libomp5 r-base-core valgrind
  libpython3-dev ffmpeg make
)
# Ubuntu has Chromium only as a snap. The page's tests take any Chromium or Chrome on the PATH.
if grep -qx 'ID=debian' /etc/os-release 2>/dev/null; then
  test_packages+=(chromium fonts-dejavu-core)
fi

# Needs root or sudo only if a package is missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is no Debian or Ubuntu, so it must already have the likes of: $*" >&2
    return
  fi
  local missing=() as_root=() package
  for package in "$@"; do
    if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed'; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} > 0)); then
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
}

# The system's Python, which has the packaged PyOpenCL, with the pinned linters on top.
install_python_tools() {
  if ! cmp -s scripts/requirements.txt .venv/requirements.txt; then
    /usr/bin/python3 -m venv --system-site-packages .venv
    .venv/bin/python -m pip install --quiet --requirement scripts/requirements.txt
    cp scripts/requirements.txt .venv/
  fi
}

# Apart from the environment's own packages, so that Debian's NumPy stays in view.
install_test_wheels() {
  if ! cmp -s scripts/wheels.txt .venv/wheels/wheels.txt; then
    rm -rf .venv/wheels
    .venv/bin/python -m pip install --quiet --no-deps --no-compile --ignore-installed \
      --no-warn-script-location --prefix .venv/wheels --requirement scripts/wheels.txt
    cp scripts/wheels.txt .venv/wheels/
  fi
}

# The linter of the report's scripts and style, which conda-forge has and Debian lacks.
install_page_linter() {
  if [[ ! -x .venv/biome/bin/biome ]] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/.venv/biome" --channel conda-forge biome=2.4.10
  fi
}

# Debian's PoCL has no unified shared memory, and only the first revision of command buffers.
install_newer_pocl() {
  if [[ ! -e .venv/pocl/lib/libpocl.so.2 ]] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/.venv/pocl" --channel conda-forge pocl-cpu=7.1
  fi
}

# Each version of CPython whose frames kerntap reads, and one that it must leave alone. One of them
# also gets PyTorch for the CPU, and Jupyter's kernel.
install_pythons() {
  local name packages
  while read -r name packages; do
    if [[ ! -x .venv/pythons/$name/bin/python ]] && command -v micromamba >/dev/null; then
      # shellcheck disable=SC2086
      micromamba create --yes --quiet --no-pyc --prefix "$PWD/.venv/pythons/$name" \
        --channel conda-forge $packages </dev/null
    fi
  done <<'LIST'
3.8 python=3.8 numpy
3.9 python=3.9 numpy pyopencl
3.10 python=3.10 numpy pyopencl
3.11 python=3.11 numpy pyopencl
3.12 python=3.12 numpy pyopencl ipykernel pytorch=2.13=cpu_generic*
3.13 python=3.13 numpy pyopencl
3.14 python=3.14 numpy pyopencl
3.14t python-freethreading=3.14 numpy
LIST
}
