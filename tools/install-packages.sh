#!/bin/bash
# Installs those of the given Debian packages that are missing. Without apt, it only names them.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
	exec "$(dirname "$0")/missing-packages.sh" "$@" >&2
fi

missing=()
for package in $(printf '%s\n' "$@" | sort -u); do
	[[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing missing packages: ${missing[*]}"
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
