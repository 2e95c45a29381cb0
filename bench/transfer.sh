#!/usr/bin/env bash
# Times riffle import and riffle export beside redis-cli --pipe and --rdb, and
# prints the median time and the peak memory of each as Markdown.
#
#   bench/transfer.sh RIFFLE [SERVER [DATA [COUNT [ROUNDS]]]]
#
# RIFFLE is the binary under test, and SERVER the one to run: the same by
# default, or redis-server or valkey-server. DATA is one of
#
#   strings   COUNT keys of 32 random characters (the default, 1,000,000)
#   expiring  the same, with deadlines
#   hashes    COUNT hashes of 5 fields
#   huge      one hash of COUNT fields
#
# The tools take turns, and every run is checked. It needs bash 5 and GNU time.
set -euo pipefail
export LC_ALL=C

riffle=$(realpath "${1:?usage: $0 RIFFLE [SERVER [DATA [COUNT [ROUNDS]]]]}")
server=$(realpath -s "$(command -v "${2:-$riffle}")")
data=${3:-strings} count=${4:-1000000} rounds=${5:-5}

dir=$(mktemp -d)
cd "$dir"
"$server" --port 0 --unixsocket "$dir/socket" --save '' --appendonly no --repl-diskless-sync-delay 0 >log &
trap 'kill $!; wait; rm -r "$dir"' EXIT

ask() { redis-cli -s socket "$@"; }

commands() {
	awk -v data="$data" -v count="$count" '
		function bulk(s) { return "$" length(s) "\r\n" s "\r\n" }
		function word() { return sprintf("%08x", int(rand() * 2^31)) }
		BEGIN {
			for (i = 0; i < count; i++) {
				key = bulk(sprintf("key:%012d", i))
				value = bulk(word() word() word() word())
				if (data == "strings") printf "*3\r\n%s", bulk("SET") key value
				if (data == "expiring") printf "*5\r\n%s", bulk("SET") key value bulk("PXAT") bulk("4102444800000")
				if (data == "huge") printf "*4\r\n%s", bulk("HSET") bulk("huge") key value
				if (data == "hashes") {
					printf "*12\r\n%s", bulk("HSET") key
					for (f = 0; f < 5; f++) printf "%s", bulk("field" f) bulk(word())
				}
			}
		}'
}

check() {
	local size=(dbsize)
	[[ $data != huge ]] || size=(hlen huge)
	[[ $(ask "${size[@]}") == "$count" ]] || { echo "$1 left the wrong amount of data" >&2; exit 1; }
}

# measure NAME COMMAND... adds a line of microseconds and KiB to the file NAME.
measure() {
	local name=$1 start=${EPOCHREALTIME/./}
	shift
	command time -f %M -o peak "$@" >output 2>&1 || { cat output >&2; exit 1; }
	echo "$((${EPOCHREALTIME/./} - start)) $(<peak)" >>"$name"
}

load() {
	ask flushall sync >/dev/null
	measure "$@"
	check "$1"
}

save() {
	rm -f "${!#}"
	sync
	measure "$@"
}

names=('redis-cli --pipe' 'riffle import, RDB' 'riffle import, JSON Lines'
	'redis-cli --rdb' 'riffle export, RDB' 'riffle export, JSON Lines')

commands >data.resp
for _ in {1..100}; do ask ping >/dev/null 2>&1 && break || sleep 0.1; done
for ((round = 0; round < rounds; round++)); do
	load "${names[0]}" redis-cli -s socket --pipe <data.resp
	save "${names[3]}" redis-cli -s socket --rdb theirs.rdb
	save "${names[4]}" "$riffle" export -s socket data.rdb
	save "${names[5]}" "$riffle" export -s socket data.jsonl
	load "${names[1]}" "$riffle" import -s socket data.rdb
	load "${names[2]}" "$riffle" import -s socket data.jsonl
done

echo "| $(basename "$server"), $data, $count | Seconds | Range | Peak MB |"
echo '|---|--:|--:|--:|'
for name in "${names[@]}"; do
	sort -n "$name" | awk -v name="$name" '
		{ t[NR] = $1 / 1e6; if ($2 > peak) peak = $2 }
		END { printf "| %s | %.2f | %.2f–%.2f | %.0f |\n", name, t[int((NR + 1) / 2)], t[1], t[NR], peak * 1024 / 1e6 }'
done
