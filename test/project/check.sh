#!/usr/bin/env bash
# Builds and runs the program in this folder outside the checkout, as a user would.
#   check.sh installed BUILD   installs BUILD, and uses that from Meson and from CMake
#   check.sh wrap              uses a wrap-git of the last commit, shared and without formats;
#                              then installs that library, and uses it in the same two ways
#   check.sh wheel             builds a wheel without optimisation, and runs the tutorial and the
#                              command from it in a new virtual environment
set -euo pipefail
here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
checkout=$(realpath "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$here" "$work/consumer"
version=$(sed -n "s/^  version: '\(.*\)',$/\1/p" "$checkout/meson.build")

run_consumer() {
  local output
  output=$("$1/consumer")
  if [[ $output != "$version 5050" ]]; then
    echo "$1/consumer must print \"$version 5050\", but prints \"$output\"" >&2
    exit 1
  fi
}

use_installed() {
  local prefix=$work/prefix package
  meson install -C "$1" --destdir "$prefix" --quiet
  package=$(find "$prefix" -name levada.pc)

  # CMake's package must work as it is, though the files are not where they were meant to go.
  cmake -S "$work/consumer" -B "$work/cmake" -G Ninja \
    -DCMAKE_PREFIX_PATH="$prefix$(sed -n 's/^prefix=//p' "$package")"
  ninja -C "$work/cmake"
  run_consumer "$work/cmake"

  # The files went to a staging folder, so move the prefix there too.
  sed -i "s|^prefix=|&$prefix|" "$package"
  export PKG_CONFIG_PATH=${package%/*} LD_LIBRARY_PATH=${package%/*/*}

  # The program uses only a part of the library, but levada.pc must name what all of it needs.
  if [[ -f $LD_LIBRARY_PATH/liblevada.a ]]; then
    # shellcheck disable=SC2046
    "${CXX:-c++}" -shared -o "$work/whole.so" -Wl,--no-undefined -Wl,--whole-archive \
      "$LD_LIBRARY_PATH/liblevada.a" -Wl,--no-whole-archive $(pkg-config --libs levada)
  fi

  meson setup "$work/meson" "$work/consumer" --wrap-mode=nofallback -Dbuildtype=plain
  ninja -C "$work/meson"
  run_consumer "$work/meson"
}

use_wrap() {
  mkdir "$work/consumer/subprojects"
  cat >"$work/consumer/subprojects/levada.wrap" <<END
[wrap-git]
url = file://$checkout
revision = $(git -C "$checkout" rev-parse HEAD)

[provide]
dependency_names = levada
END
  meson setup "$work/wrap" "$work/consumer" --force-fallback-for=levada -Dbuildtype=plain \
    -Dunity=on -Dunity_size=1000 -Db_lundef=true \
    -Dlevada:formats=disabled -Dlevada:default_library=shared -Dlevada:werror=true
  ninja -C "$work/wrap"
  run_consumer "$work/wrap"

  if readelf -d "$work/wrap/subprojects/levada/src/liblevada.so" |
    grep -E 'NEEDED.*lib(fmt|isal|zstd|bz2|lzma|lz4|zip|simdjson)'; then
    echo "without formats, Levada must link only Boost and liburing" >&2
    exit 1
  fi
  use_installed "$work/wrap"
}

use_wheel() {
  rm -rf "$checkout/dist"
  "$checkout/dev.sh" wheel -Dbuildtype=plain -Dwerror=true
  cd "$work"
  python3 -m venv environment
  environment/bin/pip install --quiet "$checkout"/dist/*.whl
  environment/bin/python "$checkout/examples/python/tutorial.py"
  [[ $(environment/bin/levada count examples.parquet) == 5 ]]

  if ldd environment/lib/*/site-packages/levada/*.so | grep -E 'lib(boost|curl|uring|jpeg|zstd)' |
    grep -v "$work"; then
    echo "the wheel must bring its libraries, but uses these of the system" >&2
    exit 1
  fi
}

case ${1:-}:$# in
  installed:2) use_installed "$2" ;;
  wrap:1) use_wrap ;;
  wheel:1) use_wheel ;;
  *)
    echo "usage: $0 installed BUILD | wrap | wheel" >&2
    exit 2
    ;;
esac
