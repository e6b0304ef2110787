#!/bin/sh
# Installs rust-ptx-linker into a Rust toolchain, or removes it.
#
# Rust's standard installer would leave a log, and an uninstall.sh that removes every component,
# rustc included. This one adds a single file.
set -eu

name=rust-ptx-linker
host=@HOST@
usage='usage: install.sh --prefix="$(rustc --print sysroot)" [--uninstall]'

fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

prefix=
uninstall=false
while [ $# -gt 0 ]; do
    case $1 in
    --prefix=*) prefix=${1#*=} ;;
    --prefix)
        [ $# -gt 1 ] || fail "--prefix needs a folder; $usage"
        shift
        prefix=$1
        ;;
    --uninstall) uninstall=true ;;
    -h | --help)
        echo "$usage"
        exit
        ;;
    *) fail "unknown argument $1; $usage" ;;
    esac
    shift
done

[ -n "$prefix" ] || fail "--prefix is required; $usage"
rustlib=$prefix/lib/rustlib
bin=$rustlib/$host/bin
[ -d "$rustlib/$host" ] || fail "$prefix is not a Rust toolchain for $host"
# Changing a file behind rustup's back would break its next update.
[ ! -e "$rustlib/manifest-$name-$host" ] ||
    fail "rustup manages $name in this toolchain: run \`rustup component remove $name\`"

if $uninstall; then
    [ -e "$bin/$name" ] || fail "$name is not installed in $prefix"
    rm "$bin/$name"
    # A distribution's toolchain may have had no such folder.
    rmdir --ignore-fail-on-non-empty "$bin"
    printf 'Removed %s\n' "$bin/$name"
else
    install -D -m 755 "$(dirname "$0")/$name/lib/rustlib/$host/bin/$name" "$bin/$name"
    printf 'Installed %s\n' "$bin/$name"
fi
