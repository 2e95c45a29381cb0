#!/usr/bin/env bash
# Scans, batch reads and a script through redis-cli. The argument is the port.
set -euo pipefail
port=${1:-6379}

cli() { redis-cli -e -p "$port" "$@"; }
count() { grep -c .; }

# numbered PREFIX COUNT VALUE prints PREFIX1 VALUE PREFIX2 VALUE ...
numbered() { seq -f "$1%g $3" "$2"; }

# page_sizes LINES_PER_ITEM COUNT COMMAND... follows a scan back to cursor 0.
page_sizes() {
  local cursor=0 page sizes=()
  while :; do
    page=$(cli "${@:3}" "$cursor" COUNT "$2") || return
    cursor=${page%%$'\n'*}
    sizes+=($((($(count <<<"$page") - 1) / $1)))
    [[ $cursor != 0 ]] || break
  done
  echo "${sizes[*]}"
}

check() {
  if [[ $2 != "$3" ]]; then
    echo "$1: got $2, want $3" >&2
    exit 1
  fi
  echo "ok  $1"
}

scan_keys() {
  cli MSET $(numbered satori 24 x) >/dev/null

  check "SCAN gives exact pages" "$(page_sizes 1 10 SCAN)" "10 10 4"
  check "SCAN MATCH satori1*" "$(cli --scan --pattern 'satori1*' | count)" 11
  check "KEYS *" "$(cli KEYS '*' | count)" 24
  check "KEYS satori?" "$(cli KEYS 'satori?' | count)" 9
  check "KEYS satori2[0-2]" "$(cli KEYS 'satori2[0-2]' | sort | xargs)" "satori20 satori21 satori22"
}

scan_hashes() {
  cli HSET orders $(numbered order: 2 paid) >/dev/null
  cli HSET orders:long $(numbered order: 2 "$(printf 'x%.0s' {1..70})") >/dev/null
  cli HSET orders:many $(numbered order: 513 paid) >/dev/null

  cli CONFIG SET scan-exact-count no >/dev/null
  check "short orders are compact" "$(cli OBJECT ENCODING orders)" listpack
  check "and come in one page despite COUNT 1" "$(page_sizes 2 1 HSCAN orders)" 2
  check "70-byte values make a table" "$(cli OBJECT ENCODING orders:long)" hashtable
  check "where COUNT 1 takes effect" "$(page_sizes 2 1 HSCAN orders:long)" "1 1"
  check "513 fields make a table" "$(cli OBJECT ENCODING orders:many)" hashtable
  check "where COUNT 200 takes effect" "$(page_sizes 2 200 HSCAN orders:many)" "200 200 113"

  cli CONFIG SET scan-exact-count yes >/dev/null
  check "scan-exact-count pages the short orders" "$(page_sizes 2 1 HSCAN orders)" "1 1"
}

read_in_batches() {
  cli MSET a 1 c 3 >/dev/null
  cli HSET user name Ada city London >/dev/null

  check MGET "$(cli --csv MGET a b c)" '"1",NULL,"3"'
  check HMGET "$(cli --csv HMGET user name age city)" '"Ada",NULL,"London"'
  check "HMGET of a missing key" "$(cli --csv HMGET nobody name age)" NULL,NULL
}

# --pipe only counts the replies, so the list shows the order of the commands.
pipeline() {
  local i summary
  summary=$(for i in {1..100}; do
    printf '%s\r\n' "SET latest v$i" "GET latest" "INCR counter" "HSET log v$i v$i" "RPUSH order $i"
  done | cli --pipe | tail -n 1)
  check "500 pipelined commands are answered" "$summary" "errors: 0, replies: 500"
  check "and ran in order" "$(cli LRANGE order 0 -1)" "$(seq 100)"
}

script() {
  cli MSET s1 a s2 b s3 c >/dev/null
  cli HSET h f1 d f2 e f3 f >/dev/null
  local args=(4 s1 s2 s3 h f1 f2 f3) want='"a","b","c","d","e","f"' read_six="
    local strings = redis.call('MGET', KEYS[1], KEYS[2], KEYS[3])
    local fields = redis.call('HMGET', KEYS[4], ARGV[1], ARGV[2], ARGV[3])
    return {strings[1], strings[2], strings[3], fields[1], fields[2], fields[3]}"

  check EVAL "$(cli --csv EVAL "$read_six" "${args[@]}")" "$want"
  check "SCRIPT LOAD, then EVALSHA" "$(cli --csv EVALSHA "$(cli SCRIPT LOAD "$read_six")" "${args[@]}")" "$want"
}

# The scenarios count keys and are cleaned up with FLUSHDB.
keys=$(cli DBSIZE)
if [[ $keys != 0 ]]; then
  echo "This example needs database 0 to be empty, and it is not." >&2
  exit 1
fi
setting=$(cli CONFIG GET scan-exact-count)
clean_up() {
  cli FLUSHDB
  [[ -z $setting ]] || cli CONFIG SET $setting
}
trap 'clean_up >/dev/null' EXIT

scan_keys
scan_hashes
read_in_batches
pipeline
script
