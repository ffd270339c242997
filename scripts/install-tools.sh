#!/usr/bin/env bash
# Usage: install-tools.sh DIR PACKAGE...
#
# Installs conda-forge packages into DIR/bin, unless DIR already holds them. On
# a machine with neither micromamba nor conda, it first puts its makers' release
# of micromamba beside DIR, checked against the published checksum.
set -euo pipefail

dir=$1
shift
releases=${MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download/2.3.3-0}

fail() {
	echo "install-tools: $*" >&2
	exit 1
}

download_micromamba() {
	local target=$1 platform want got
	case "$(uname -sm)" in
	"Linux x86_64") platform=linux-64 ;;
	"Linux aarch64") platform=linux-aarch64 ;;
	"Darwin x86_64") platform=osx-64 ;;
	"Darwin arm64") platform=osx-arm64 ;;
	*) fail "micromamba has no release for $(uname -sm)" ;;
	esac
	local url=$releases/micromamba-$platform partial=$target.$$
	mkdir -p "$(dirname "$target")"
	{ want=$(curl -fsSL "$url.sha256") && curl -fsSL -o "$partial" "$url"; } ||
		fail "cannot download $url: put micromamba or conda on PATH and try again"
	got=$(sha256sum "$partial" 2>/dev/null || shasum -a 256 "$partial")
	if [[ ${got:0:64} != "${want:0:64}" ]]; then
		rm "$partial"
		fail "$url has the checksum ${got:0:64}, not ${want:0:64}"
	fi
	chmod +x "$partial"
	mv "$partial" "$target"
}

# Programs in DIR may hold its path, so a checkout that has moved installs again.
wanted="$dir $*"
if [[ -f $dir/installed && $(<"$dir/installed") == "$wanted" ]]; then
	exit 0
fi

if ! conda=$(type -P micromamba || type -P conda); then
	conda=$(dirname "$dir")/micromamba
	[[ -x $conda ]] || download_micromamba "$conda"
fi

echo "Installing $* into $dir" >&2
[[ ! -d $dir/conda-meta ]] || rm -rf "$dir"
"$conda" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@"
echo "$wanted" >"$dir/installed"
