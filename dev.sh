#!/usr/bin/env bash
# Installs what is missing, then builds and runs a part of Levada. See docs/building.md.
set -euo pipefail
caller_folder=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

usage() {
  cat <<'END'
usage: ./dev.sh COMMAND [ARGUMENT...]

  demo [FOLDER]            train a classifier on Fashion-MNIST, or on the IDX files in FOLDER
  test [ARGUMENT...]       build without optimisation, and run the tests and the examples
  asan [ARGUMENT...]       the same under AddressSanitizer and UBSan
  tsan [ARGUMENT...]       the same under ThreadSanitizer
  soak [MINUTES]           run random chains over files under each sanitizer; 20 minutes in all
  wheel [-Dname=value...]  build a Python wheel in dist/ that needs no system library
  bench [ARGUMENT...]      build a release, and run the benchmarks
  fuzz [SECONDS] [NAME...] run these fuzzers, or all, under the sanitizers; by default 300 s each
  lint [MODULE|PATH...]    check format, includes and clang-tidy; by default, everywhere
  format                   format every source file in place
  peers                    install the Python libraries that the tests and the lint use
  packages PACKAGE...      install those of these Debian packages that are missing

An ARGUMENT of the form -Dname=value goes to `meson setup`, and any other to `meson test`:
  ./dev.sh test --suite channel -Dwerror=true
CXX chooses the compiler. LEVADA_INSTALL=no installs nothing.
END
}

say() { printf 'dev.sh: %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

# Packages

# shellcheck source=/dev/null
system=$(. /etc/os-release 2>/dev/null && echo "$ID-${VERSION_ID:-}") || system=unknown
case $system in
  debian-12) boost=1.81 compiler_package=clang-19 ;;
  debian-13 | ubuntu-24.04) boost=1.83 compiler_package=g++ ;;
  *) boost='' compiler_package=g++ ;;
esac
if [[ -n ${CXX:-} ]]; then
  compiler_package=''
fi

# The build is configured with its tests, so it looks for Boost.Test even for the demo.
demo_packages=(
  ${compiler_package:+"$compiler_package"} meson ninja-build pkg-config ccache mold
  "libboost$boost-dev" "libboost-json$boost-dev" "libboost-test$boost-dev"
  liburing-dev libfmt-dev libisal-dev libzstd-dev libsimdjson-dev libprotozero-dev libcli11-dev
  libbz2-dev liblzma-dev liblz4-dev libzip-dev
)
build_packages=("${demo_packages[@]}" libsnappy-dev libbrotli-dev libcurl4-openssl-dev libssl-dev
  libpugixml-dev libjpeg-dev libspng-dev libwebp-dev libhwy-dev)
nanobind=nanobind==3.1.0
test_packages=(libopenmpi-dev openmpi-bin dataset-fashion-mnist graphviz zstd libsqlite3-dev
  python3-venv python3-dev libsentencepiece-dev libprotobuf-dev sentencepiece)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
bench_packages=(dataset-fashion-mnist golang-go libtbb-dev mate-backgrounds python3-venv zstd
  python3-dev linux-doc)
lint_packages=(libopenmpi-dev libtbb-dev libsqlite3-dev clang-19 clang-format-19 clang-tidy-19 git jq
  shellcheck libsentencepiece-dev python3-venv python3-dev)

install_packages() {
  if [[ ${LEVADA_INSTALL:-} == no ]]; then
    return
  fi
  if [[ -z $boost ]]; then
    say "packages are installed only on Debian 12 and 13 and Ubuntu 24.04. This command needs"
    say "GCC 12 or Clang 19, Boost 1.81 (or later ones), and what Debian names: $*"
    return
  fi

  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  for package; do
    if ! dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed \
      >/dev/null; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  if ((EUID != 0)); then
    apt=(sudo "${apt[@]}")
  fi
  say "installing with ${apt[0]/env/apt-get}: ${missing[*]}"
  # A broken repository of some other software fails the update, but need not stop the install.
  "${apt[@]}" update || true
  if ! "${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}"; then
    say "could not install them, or not without removing another package (an older Boost, say)."
    say "Install them yourself, or set LEVADA_INSTALL=no to build with what you have."
    exit 1
  fi
}

# Sets VARIABLE to a Python in FOLDER that has the packages, unless it is set or they cannot be had.
# usage: provide_python VARIABLE FOLDER PACKAGE...
provide_python() {
  local variable=$1 folder=$PWD/$2
  shift 2
  if [[ -n ${!variable:-} ]]; then
    return
  fi
  if [[ $(cat "$folder/ready" 2>/dev/null) != "$*" && ${LEVADA_INSTALL:-} != no ]]; then
    say "installing in $folder: $*"
    if python3 -m venv "$folder" && "$folder/bin/pip" install --quiet "$@"; then
      echo "$*" >"$folder/ready"
    fi
  fi
  if [[ -e $folder/ready ]]; then
    export "$variable=$folder/bin/python"
  fi
}

# Without them, the tests of the Python package and those beside other libraries are skipped.
provide_test_peers() {
  provide_python LEVADA_TEST_PYTHON build-test-peers numpy pyarrow==27.0.0 \
    polars==2.2.0 duckdb==2.0.1 pillow==13.0.0 "$nanobind" pytest==9.2.0 mypy==2.5.0 ruff==0.17.8
}

# Leaves in `python_options` what makes Meson build the package for PYTHON, if that has nanobind.
# usage: choose_python PYTHON
choose_python() {
  python_options=(-Dpython=disabled)
  if [[ -n $1 ]] && "$1" -c 'import nanobind' 2>/dev/null; then
    python_options=(-Dpython=enabled "-Dpython_program=$1")
  else
    say "leaving out the Python package, since no Python has nanobind"
  fi
}

# Builds

# GCC before 13 miscompiles some ordinary coroutine code, so Clang is the better guide there.
default_compiler() {
  local candidate
  if have g++ && (($(g++ -dumpversion | cut -d. -f1) >= 13)); then
    echo g++
    return
  fi
  for candidate in clang++-19 clang++; do
    if have $candidate; then
      echo $candidate
      return
    fi
  done
  echo c++
}

# Leaves the command in `compiler`, and the folder build-NAME-COMPILER in `build`.
# usage: choose_build NAME
choose_build() {
  compiler=${CXX:-$(default_compiler)}
  compiler=${compiler#ccache }
  build=build-$1-$(basename "${compiler%% *}")
  if have ccache; then
    compiler="ccache $compiler"
  fi
  # With no absolute path in an object, checkouts in different folders share the cache.
  export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
}

# Chooses a build, and configures it. usage: configure NAME COMPILER_FLAGS [MESON_OPTION...]
configure() {
  local flags=$2
  choose_build "$1"
  shift 2
  local options=("-Dcpp_args=$flags ${CXXFLAGS:-} \"-ffile-prefix-map=$PWD/$build/=\"" "$@")
  if [[ -f $build/build.ninja ]]; then
    ninja -C "$build" --quiet build.ninja >/dev/null # It may not know the newest options yet.
    meson configure "$build" "${options[@]}"
    return
  fi
  if have mold; then
    export CXX_LD=${CXX_LD:-mold}
  fi
  CXX=$compiler meson setup "$build" "${options[@]}"
}

# Configures a build, and runs `meson test` there. Takes what `configure` does, and any argument
# of `meson test` as well.
configure_and_test() {
  local name=$1 flags=$2 argument options=() selection=()
  shift 2
  for argument; do
    case $argument in
      -D*) options+=("$argument") ;;
      *) selection+=("$argument") ;;
    esac
  done
  configure "$name" "$flags" "${options[@]}"
  meson test -C "$build" --print-errorlogs "${selection[@]}"
}

# usage: test_sanitized NAME SANITIZERS COMPILER_FLAGS [ARGUMENT...]
test_sanitized() {
  local name=$1 sanitizers=$2 flags=$3
  shift 3
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  provide_test_peers
  # A sanitizer makes stack frames several times larger, and the tests run the deepest chains.
  ulimit -S -s 65536 2>/dev/null || true
  export LEVADA_CHAINS=${LEVADA_CHAINS:-200}
  export UBSAN_OPTIONS=${UBSAN_OPTIONS:-print_stacktrace=1}
  CXX=${CXX:-clang++-19} configure_and_test "$name" "-g1 $flags" -Dbuildtype=plain \
    "-Db_sanitize=$sanitizers" -Db_lundef=false --no-suite training "$@"
}

# usage: fuzz [SECONDS] [NAME...]
fuzz() {
  local seconds=300 name names
  if [[ ${1:-} =~ ^[0-9]+$ ]]; then
    seconds=$1
    shift
  fi
  install_packages "${build_packages[@]}" "${sanitizer_packages[@]}"
  CXX=${CXX:-clang++-19} configure fuzz \
    '-O1 -g1 -fsanitize=fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS' \
    -Dbuildtype=plain -Db_sanitize=address,undefined -Db_lundef=false
  ninja -C "$build" test/fuzz/fuzz
  names=("$@")
  if (($# == 0)); then
    mapfile -t names < <("$build/test/fuzz/fuzz")
  fi
  for name in "${names[@]}"; do
    say "fuzzing $name"
    mkdir -p "$build/corpus/$name"
    LEVADA_FUZZ=$name "$build/test/fuzz/fuzz" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
      -print_final_stats=1 -artifact_prefix="$build/$name-" "$build/corpus/$name"
  done
}

# auditwheel copies the libraries that the module and the command need into the wheel.
# usage: build_wheel [MESON_OPTION...]
build_wheel() {
  local tools
  install_packages "${build_packages[@]}" python3-venv python3-dev
  provide_python LEVADA_WHEEL_PYTHON build-wheel-tools meson-python "$nanobind" auditwheel patchelf
  tools=${LEVADA_WHEEL_PYTHON:-}
  if [[ -z $tools ]]; then
    say "the wheel needs meson-python, nanobind, auditwheel and patchelf in build-wheel-tools"
    exit 1
  fi
  choose_build wheel
  export PATH=${tools%/*}:$PATH
  rm -rf "$build/unrepaired"
  CXX=$compiler pip wheel --verbose --no-deps --no-build-isolation --wheel-dir "$build/unrepaired" \
    "--config-settings=build-dir=$build" "${@/#/--config-settings=setup-args=}" .
  auditwheel repair --strip --wheel-dir dist "$build"/unrepaired/*.whl
  "$tools" src/python/packages/add_licences.py dist/*.whl
}

command=${1:-}
shift || true
case $command in
  demo)
    if (($# == 0)); then
      demo_packages+=(dataset-fashion-mnist)
    fi
    install_packages "${demo_packages[@]}"
    configure demo '' -Dbuildtype=release -D{parquet,remote,image,cuda,mpi}=disabled
    ninja -C "$build" examples/train_mnist
    program=$PWD/$build/examples/train_mnist
    cd "$caller_folder"
    exec "$program" "$@"
    ;;
  test)
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    provide_test_peers
    choose_python "${LEVADA_TEST_PYTHON:-}"
    configure_and_test test '' -Dbuildtype=plain "${python_options[@]}" "$@"
    ;;
  asan)
    test_sanitized asan address,undefined '-fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS' "$@"
    ;;
  tsan)
    test_sanitized tsan thread '' "$@"
    ;;
  soak)
    export LEVADA_SOAK_SECONDS=$((${1:-20} * 30))
    for sanitizer in asan tsan; do
      ./dev.sh $sanitizer stages --test-args=--run_test=soak --timeout-multiplier=0 --verbose
    done
    ;;
  bench)
    install_packages "${build_packages[@]}" "${bench_packages[@]}"
    # The benchmarks report these peers as missing if they are.
    provide_python LEVADA_PYTHON build-peers 'tensorflow-cpu>=2.19,<2.21' webdataset pyarrow polars \
      duckdb pillow torch torchvision nvidia-dali-cuda120 grain spdl "$nanobind" \
      'tokenizers>=1' datasets zstandard backports.zstd
    choose_python "${LEVADA_PYTHON:-}"
    configure_and_test release '' -Dbuildtype=release "${python_options[@]}" --benchmark "$@"
    ;;
  wheel)
    build_wheel "$@"
    ;;
  fuzz)
    fuzz "$@"
    ;;
  lint)
    install_packages "${build_packages[@]}" "${lint_packages[@]}"
    provide_test_peers
    choose_python "${LEVADA_TEST_PYTHON:-}"
    CXX=clang++-19 configure lint '' -Dbuildtype=plain "${python_options[@]}"
    exec .ci/lint "$build" "$@"
    ;;
  format)
    install_packages clang-format-19 python3-venv
    find include src test examples \( -name '*.[ch]pp' -o -name '*.cu' \) -exec clang-format-19 -i {} +
    provide_test_peers
    "${LEVADA_TEST_PYTHON:-python3}" -m ruff format --quiet --no-cache . .ci
    ;;
  peers)
    install_packages python3-venv
    provide_test_peers
    ;;
  packages)
    install_packages "$@"
    ;;
  help | -h | --help)
    usage
    ;;
  *)
    usage >&2
    exit 2
    ;;
esac
