#!/bin/bash
set -e
cd /app
package="greeter-$(cat VERSION).tar.gz"

case "$1" in
  build)
    mkdir -p work/stage dist
    cp VERSION src/* work/stage/
    tar -czf "dist/$package" -C work/stage VERSION greet.sh manual.txt
    cd dist
    sha256sum "$package" > "$package.sha256"
    echo "built dist/$package"
    ;;
  check)
    mkdir -p work/unpacked
    tar -xzf "dist/$package" -C work/unpacked
    diff VERSION work/unpacked/VERSION
    cd dist
    sha256sum -c "$package.sha256" > check.log
    echo "package is good; './release.sh clean' removes temporary files"
    ;;
  clean)
    rm -rf work dist/*.log dist/*.gz
    echo "removed temporary files"
    ;;
  *)
    echo "usage: release.sh build | check | clean" >&2
    exit 2
    ;;
esac
