#!/usr/bin/env bash
# Runs the GET, SET and MGET rows in other shapes, and prints each ratio to the
# better peer as Markdown. It takes about three minutes.
#
#   bench/variations.sh [regexp of variations] [subject binary] [peer binary ...]
set -euo pipefail
cd "$(dirname "$0")/.."

wanted=${1:-}
servers=("${@:2}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/bench" ./bench

columns=('GET' 'SET' 'GET x32' 'SET x32' 'MGET of 100')
printf '| Variation |'
printf ' %s |' "${columns[@]}"
printf '\n|---|---|---|---|---|---|\n'

# vary NAME FLAG... prints one line. Its flags override the usual ones.
vary() {
  [[ $1 =~ $wanted ]] || return 0
  "$work/bench" -items 300000 -rounds 5 -length 30ms -rows '^(Unpipelined/|Batch/([GS]ET x32|MGET))' \
    "${@:2}" "${servers[@]}" >"$work/report" 2>"$work/log" || { cat "$work/log" >&2; exit 1; }
  printf '| %s |' "$1"
  for column in "${columns[@]}"; do
    awk -F' *[|] *' -v row="$column" '$3 == row || $3 == row " inside Lua" { ratio = $(NF-1); exit } END { printf " %s |", ratio ? ratio : "-" }' "$work/report"
  done
  echo
}

vary '300,000 keys'
vary '1,000 keys' -items 1000
vary '10M keys' -items 10000000
vary '8 B values' -value 8
vary '1 KB values' -value 1024 -items 100000
vary '16 KB values' -value 16384 -items 5000
# Pipelines of these would put gigabytes in flight.
vary '1 MB values' -value 1048576 -items 1000 -connections 8 -rows ^Unpipelined/
vary 'UUID keys' -keys uuid
vary 'Long-prefix keys' -keys long-prefix
vary 'One hot key' -hot
vary 'Half misses' -misses 50
vary '1 connection' -connections 1
vary '5,000 connections' -connections 5000 -rounds 3
vary 'RESP3' -resp3
vary 'TLS' -tls
vary 'Inside MULTI' -multi
vary 'Inside Lua' -rows 'Extra/.*inside Lua'
