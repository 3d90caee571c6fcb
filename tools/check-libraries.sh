#!/bin/bash
# Usage: check-libraries.sh FILE...
# Fails unless each works with glibc 2.34 and, if it is one of those that load into programs, needs no other library.
set -euo pipefail
export LC_ALL=C

status=0
for file; do
	headers=$(readelf --dynamic --version-info --wide "$file")
	while read -r need; do
		case $need in
		GLIBC_2.?|GLIBC_2.?.*|GLIBC_2.[12]?|GLIBC_2.3[0-4]) continue ;;
		libc.so.6 | ld-linux* | libgpunice-*) continue ;;
		lib*) [[ ${file##*/} == libgpunice* ]] || continue ;;
		esac
		echo "${file##*/} needs $need, and so would not work on an older system" >&2
		status=1
	done < <(grep -oP 'NEEDED.*\[\K[^]]+|Name: \KGLIBC_\S+' <<<"$headers")
done
exit $status
