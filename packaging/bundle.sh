#!/usr/bin/env bash
# Sourced by ./dev: lays out relocatable bundles from the release build.
# shellcheck disable=SC2154  # toolchain comes from toolchain.sh

built=build/release
# The files of other people's software that the bundle being laid out holds, for their licences.
third_party=()

# Copies a program or library, stripped, and whatever it needs of the toolchain's libraries, into BUNDLE.
# usage: carry FILE BUNDLE FOLDER [LIBRARY_FOLDER...]
carry() {
  local file=$1 bundle=$2 folder=$3 name needed source
  shift 3
  name=$(basename "$file")
  [[ -e $bundle/$folder/$name ]] && return
  install -D -m 755 "$file" "$bundle/$folder/$name"
  "$toolchain/bin/x86_64-conda-linux-gnu-strip" --strip-unneeded "$bundle/$folder/$name"
  "$toolchain/bin/patchelf" --force-rpath --set-rpath \
    "\$ORIGIN/$(realpath -m --relative-to "$bundle/$folder" "$bundle/lib/kernlane/deps")" "$bundle/$folder/$name"
  for needed in $("$toolchain/bin/patchelf" --print-needed "$file"); do
    for source in "$@" "$toolchain/lib"; do
      [[ -e $source/$needed ]] || continue
      third_party+=("$source/$needed")
      carry "$source/$needed" "$bundle" lib/kernlane/deps "$@"
      break
    done
  done
}

lay_out_headless() {
  local bundle=$1 library
  # These are compiled into our own files.
  third_party=("$toolchain"/include/{CLI/CLI.hpp,rapidjson/reader.h,utf8.h}
    "$toolchain/targets/x86_64-linux/include/nvtx3/nvToolsExt.h")
  carry "$built/bin/kernlane" "$bundle" bin "$(environment_for packaging/environment-headless.yml)/lib"
  ln -s kernlane "$bundle/bin/nvprof"
  # These go into other people's programs, which must not inherit our library path.
  for library in "$built"/lib/kernlane/libkernlane-*.so; do
    install -D -m 755 -s --strip-program "$toolchain/bin/x86_64-conda-linux-gnu-strip" -t "$bundle/lib/kernlane" "$library"
    "$toolchain/bin/patchelf" --remove-rpath "$bundle/lib/kernlane/$(basename "$library")"
  done
  # The folders hold the links by which LD_PRELOAD names the preloaded library.
  cp -RP "$built"/lib/kernlane/*/ "$bundle/lib/kernlane"
  "$toolchain/bin/patchelf" --remove-rpath "$bundle/lib/kernlane/i686/libkernlane-preload.so"
  install -m 755 "$built/lib/kernlane/libcupti.so" "$bundle/lib/kernlane"
  third_party+=("$built/lib/kernlane/libcupti.so")
  install -D -m 644 -t "$bundle/share/doc/kernlane" README.md CHANGELOG.md packaging/THIRD-PARTY.md
  cp -R docs "$bundle/share/doc/kernlane"
  install -D -m 644 -t "$bundle/share/man/man1" packaging/kernlane.1
  install -D -m 644 packaging/completion.bash "$bundle/share/bash-completion/completions/kernlane"
}

lay_out_desktop() {
  local bundle=$1 plugin plugins=$toolchain/lib/qt6/plugins
  lay_out_headless "$bundle"
  carry "$built/bin/kernlane-gui" "$bundle" bin
  for plugin in "$plugins"/platforms/libq{xcb,wayland,offscreen}.so "$plugins"/iconengines/libqsvgicon.so \
    "$plugins"/imageformats/libqsvg.so "$plugins"/platforminputcontexts/libcompose*.so \
    "$plugins"/wayland-shell-integration/libxdg-shell.so "$plugins"/wayland-decoration-client/libbradient.so; do
    carry "$plugin" "$bundle" "lib/kernlane/plugins/$(basename "$(dirname "$plugin")")"
  done
  # Our copies of these libraries would otherwise look for their data where they were installed.
  install -D -m 644 -t "$bundle/share/kernlane" resources/planted.klane packaging/fonts.conf "$toolchain/fonts/DejaVuSans.ttf"
  install -D -m 644 packaging/file-type.xml "$bundle/share/mime/packages/kernlane.xml"
  install -D -m 644 -t "$bundle/share/applications" packaging/kernlane.desktop
  install -D -m 644 -t "$bundle/share/icons/hicolor/scalable/apps" resources/icons/kernlane.svg
  third_party+=("$toolchain/fonts/DejaVuSans.ttf")
}

# usage: lay_out headless|desktop BUNDLE
lay_out() {
  "lay_out_$1" "$2"
  printf '%s\n' "${third_party[@]}" | sort -u |
    "$(environment_for packaging/environment-conda.yml)/bin/python" packaging/licences.py "$2/share/doc/kernlane/licences"
}

# The desktop bundle under /usr, without the nvprof link: NVIDIA's own package may hold that name.
make_deb() {
  local bundle=$1 version=$2 root=build/dist/deb
  command -v dpkg-deb >/dev/null || { echo "There is no dpkg-deb here, so no .deb was made." >&2; return; }
  mkdir -p "$root/DEBIAN"
  cp -R "$bundle" "$root/usr"
  rm "$root/usr/bin/nvprof"
  sed "s/@VERSION@/$version/" packaging/deb-control >"$root/DEBIAN/control"
  dpkg-deb --root-owner-group -Zgzip --build "$root" "build/dist/kernlane_${version}_amd64.deb"
  rm -rf "$root"
}

make_packages() {
  local kind name version
  version=$("$built/bin/kernlane" --version | cut -d' ' -f2)
  rm -rf build/dist
  for kind in headless desktop; do
    name=kernlane-$kind-$version-linux-x86_64
    lay_out "$kind" "build/dist/$name"
    tar -C build/dist --owner=0 --group=0 -czf "build/dist/$name.tar.gz" "$name"
    [[ $kind == headless ]] || make_deb "build/dist/$name" "$version"
    rm -rf "build/dist/$name"
    du -h "build/dist/$name.tar.gz"
  done
  KERNLANE_VERSION=$version "$(environment_for packaging/environment-conda.yml)/bin/rattler-build" build --quiet \
    --recipe packaging/conda/recipe.yaml --channel conda-forge --output-dir build/conda --package-format conda:3
  mv build/conda/linux-64/kernlane-*.conda build/dist
}

install_desktop() {
  rm -rf build/install
  lay_out desktop build/install
  mkdir -p "$1"
  cp -R --remove-destination build/install/. "$1"
  echo "Installed $1/bin/kernlane and $1/bin/kernlane-gui"
}
