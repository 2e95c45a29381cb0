//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A row is one line of the report. In its name, xN is the pipeline depth.
type row struct {
	group, name string
	data        *dataset
	workload    workload
	unit        unit
	// spoils says that later rows cannot use the servers after this one.
	spoils bool
	// apart keeps the row out of its group's mean and minimum.
	apart bool
	// riffleOnly says that the peers lack a command that the row needs.
	riffleOnly bool
}

func (r row) String() string { return r.group + "/" + r.name }

// These groups run only when asked for.
const extraGroup, stressGroup, clusterGroup = "Extra", "Stress", "Cluster"

var allRows = slices.Concat(
	group("Unpipelined",
		row{name: "GET", data: plainKeys, workload: pipeline{command: get, mayMiss: true}},
		row{name: "SET", data: plainKeys, workload: pipeline{command: set}},
	),
	group("Batch",
		row{name: "GET x32", data: plainKeys, workload: pipeline{command: get, depth: 32, mayMiss: true}},
		row{name: "SET x32", data: plainKeys, workload: pipeline{command: set, depth: 32}},
		row{name: "GET x500, 8 connections", data: plainKeys, workload: pipeline{command: get, depth: 500, connections: 8, mayMiss: true}},
		row{name: "MGET of 100", data: plainKeys, workload: pipeline{command: getMany(100, "MGET"), mayMiss: true}},
		row{name: "HMGET of 5 in 20 fields x16", data: smallHashes, workload: pipeline{command: hmget5, depth: 16, per: hashFields, mayMiss: true}},
		row{name: "HGETALL of 20 fields x16", data: smallHashes, workload: pipeline{command: hgetall, depth: 16, per: hashFields, mayMiss: true}},
		row{name: "HSET in 20 fields x32", data: smallHashes, workload: pipeline{command: hset, depth: 32, per: hashFields}},
		row{name: "HMGET of 100, large hash", data: largeHash, workload: pipeline{command: getMany(100, "HMGET", largeKey), mayMiss: true}},
	),
	group("Scan",
		row{name: "whole SCAN, COUNT 1000", data: plainKeys, unit: wholeSearches, workload: walk{scanAll, keysEndingIn("")}},
		row{name: "whole SCAN, MATCH `*777`", data: plainKeys, unit: wholeSearches, workload: walk{scanMatching, keysEndingIn("777")}},
		row{name: "whole HSCAN, large hash", data: largeHash, unit: wholeSearches, workload: walk{scanLargeHash, fieldsAndValues}},
	),
	group("Prefix",
		// A server may build an index for this, and then pay for it on writes.
		row{name: "whole SCAN, MATCH `prefix*`", data: plainKeys, unit: wholeSearches, spoils: true, workload: walk{scanMatching, keysByPrefix}},
	),
	group("Types",
		row{name: "ZADD of a new score x16", data: largeSortedSet, spoils: true, workload: pipeline{command: zadd, depth: 16, passes: 2}},
		row{name: "ZRANGE of 20 with scores x16", data: largeSortedSet, workload: pipeline{command: zrange, depth: 16, per: rangeLength}},
		row{name: "SADD of a present member x32", data: largeSet, workload: pipeline{command: addMember("0"), depth: 32}},
		row{name: "LPUSH x32", data: empty, spoils: true, workload: onePass{lpush, 32}},
		row{name: "XADD MAXLEN ~ x32", data: empty, spoils: true, workload: pipeline{command: xadd, depth: 32}},
		row{name: "SET EX x32", data: expiring, workload: pipeline{command: setEx, depth: 32}},
	),
	group("Lua",
		row{name: "rate limiter x16", data: counters, workload: rateLimiter()},
		row{name: "50 GETs in a loop", data: plainKeys, workload: getsInLoop()},
		row{name: "cjson read-modify-write x16", data: documents, workload: updateDocument()},
		row{name: "arithmetic and table loop", data: empty, apart: true, workload: arithmetic()},
	),
	group("Logged",
		row{name: "SET x32, `appendonly yes`", data: loggedKeys, workload: pipeline{command: set, depth: 32}},
		row{name: "GET x32, `appendonly yes`", data: loggedKeys, apart: true, workload: pipeline{command: get, depth: 32, mayMiss: true}},
	),
	group("Memory",
		row{name: "per string key", data: plainKeys, unit: itemBytes, workload: gauge(bytesPerItem)},
		row{name: "per field of small hashes", data: smallHashes, unit: itemBytes, workload: gauge(bytesPerItem)},
		row{name: "per field of a large hash", data: largeHash, unit: itemBytes, workload: gauge(bytesPerItem)},
		row{name: "per sorted-set member", data: largeSortedSet, unit: itemBytes, workload: gauge(bytesPerItem)},
	),
	group("Idle",
		row{name: "resident memory", data: empty, unit: totalBytes, apart: true, workload: gauge(residentAtRest)},
		row{name: "CPU", data: empty, unit: share, apart: true, workload: gauge(shareOfCore)},
	),
	deliveryRows,
	notifyRows,
	persistenceRows,
	evictionRows,
	housekeepingRows,
	unreadRows,
	pagingRows,
	prefixRows,
	clusterRows,
	group(extraGroup, smallTypeRows...),
	group(extraGroup, fieldExpiryRows...),
	group(extraGroup,
		row{name: "SET of a new key x32", data: empty, spoils: true, workload: onePass{set, 32}},
		row{name: "DEL x32", data: plainKeys, spoils: true, workload: onePass{del, 32}},
		row{name: "INCR x32", data: counters, workload: pipeline{command: incr, depth: 32}},
		row{name: "MSET of 100", data: plainKeys, workload: pipeline{command: mset100}},
		row{name: "GET inside Lua", data: plainKeys, workload: readInScript("GET", 1, 1)},
		row{name: "SET inside Lua", data: plainKeys, workload: setInScript(1)},
		row{name: "GET x32 inside Lua", data: plainKeys, workload: readInScript("GET", 1, 32)},
		row{name: "SET x32 inside Lua", data: plainKeys, workload: setInScript(32)},
		row{name: "MGET of 100 inside Lua", data: plainKeys, workload: readInScript("MGET", 100, 1)},
		row{name: "KEYS `*777`", data: plainKeys, unit: wholeSearches, workload: walk{keysMatching, keysEndingIn("777")}},
		row{name: "LRANGE of 100 x16", data: lists, workload: pipeline{command: lrange, depth: 16, per: listLength, mayMiss: true}},
		row{name: "LPOP x32", data: lists, spoils: true, workload: onePass{lpop, 32}},
		row{name: "SADD of a new member x32", data: empty, spoils: true, workload: onePass{addMember("1"), 32}},
		row{name: "SISMEMBER x32", data: largeSet, workload: pipeline{command: sismember, depth: 32, mayMiss: true}},
		row{name: "SMEMBERS of 20 x16", data: smallSets, workload: pipeline{command: smembers, depth: 16, per: setMembers, mayMiss: true}},
		row{name: "ZSCORE x32", data: largeSortedSet, workload: pipeline{command: byRank("ZSCORE", score), depth: 32, mayMiss: true}},
		row{name: "ZRANK x32", data: largeSortedSet, workload: pipeline{command: byRank("ZRANK", strconv.Itoa), depth: 32, mayMiss: true}},
	),
)

func group(name string, rows ...row) []row {
	for i := range rows {
		rows[i].group = name
	}
	return rows
}

func selectRows(o *options) ([]row, error) {
	rows := slices.Clone(allRows)
	if o.sweep {
		rows = sweepRows()
	}
	rows = slices.DeleteFunc(rows, func(r row) bool {
		optional := r.group == extraGroup || r.group == stressGroup || r.group == clusterGroup
		return !o.rows.MatchString(r.String()) || optional && !o.extras && !strings.Contains(o.rows.String(), r.group)
	})
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row matches %q: see -list -extras", o.rows)
	}
	if o.hold > 0 && o.profile == "" && len(rows) > 1 {
		return nil, fmt.Errorf("-hold needs -rows to match one row, not %q", rows)
	}
	return rows, nil
}

func (r row) isGauge() bool {
	_, ok := r.workload.(gauge)
	return ok
}

// turn orders the rows that share servers: first those that need them
// untouched, last those that spoil them.
func (r row) turn() int {
	switch {
	case r.isGauge():
		return 0
	case r.unit == growth:
		return 1
	case r.spoils:
		return 3
	}
	return 2
}
