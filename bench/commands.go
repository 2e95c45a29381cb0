//go:build linux

package main

import (
	"crypto/sha1"
	"fmt"
	"strconv"
)

func get(g *generator, item int) {
	g.send("GET", g.key(item)).expectFound(item, g.value)
}

func set(g *generator, item int) {
	g.send("SET", g.key(item), g.value(item)).expect("OK")
}

func setEx(g *generator, item int) {
	g.send("SET", g.key(item), g.value(item), "EX", oneDay).expect("OK")
}

func incr(g *generator, item int) {
	g.send("INCR", g.key(item)).expectAny()
}

func del(g *generator, item int) {
	g.send("DEL", g.key(item)).expect("1")
}

// getMany appends n random keys to a command that returns their values.
func getMany(n int, name ...string) command {
	return func(g *generator, item int) {
		args := append(make([]string, 0, len(name)+n), name...)
		for i := range n {
			if i > 0 {
				item = g.pick()
			}
			args = append(args, g.key(item))
			g.expectFound(item, g.value)
		}
		g.send(args...)
	}
}

func mset100(g *generator, item int) {
	args := []string{"MSET", g.key(item), g.value(item)}
	for range 99 {
		item = g.pick()
		args = append(args, g.key(item), g.value(item))
	}
	g.send(args...).expect("OK")
}

func hmget5(g *generator, hash int) {
	args := []string{"HMGET", g.key(hash)}
	for _, i := range g.random.Perm(hashFields)[:5] {
		args = append(args, field(i))
		g.expectFound(hash*hashFields+i, g.value)
	}
	g.send(args...)
}

func hgetall(g *generator, hash int) {
	g.send("HGETALL", g.key(hash))
	g.eachElement(hash, hashFields, func(item int) { g.expect(field(item), g.value(item)) })
}

func hset(g *generator, hash int) {
	item := hash*hashFields + g.random.IntN(hashFields)
	g.send("HSET", g.key(hash), field(item), g.value(item)).expect("0")
}

// eachElement visits the items of the nth collection, if that exists.
func (g *generator) eachElement(n, size int, visit func(item int)) {
	for item := n * size; item < (n+1)*size && g.exists(item); item++ {
		visit(item)
	}
}

func addMember(reply string) command {
	return func(g *generator, item int) {
		g.send("SADD", largeKey, g.key(item)).expect(reply)
	}
}

func sismember(g *generator, item int) {
	reply := "0"
	if g.exists(item) {
		reply = "1"
	}
	g.send("SISMEMBER", largeKey, g.key(item)).expect(reply)
}

func smembers(g *generator, n int) {
	g.send("SMEMBERS", g.key(n))
	g.eachElement(n, setMembers, func(item int) { g.expect(g.key(item)) })
}

func lpush(g *generator, item int) {
	g.send("LPUSH", largeKey, g.value(item)).expectAny()
}

// lpop leaves alone the items, if any, that were too few to fill a last list.
func lpop(g *generator, item int) {
	g.send("LPOP", g.key(item/listLength))
	if item/listLength < g.items/listLength {
		g.expectAny()
	} else {
		g.current.want.nulls++
	}
}

func lrange(g *generator, n int) {
	g.send("LRANGE", g.key(n), "0", "-1")
	g.eachElement(n, listLength, func(item int) { g.expect(g.value(item)) })
}

func xadd(g *generator, item int) {
	g.send("XADD", "stream", "MAXLEN", "~", "10000", "*", "event", g.value(item)).expectAny()
}

// zadd moves a member to a random place. It needs two passes on the tape: when
// a single one repeats, it gives each member the score that it already has.
func zadd(g *generator, item int) {
	g.send("ZADD", largeKey, score(g.random.IntN(g.items)), g.key(item)).expect("0")
}

const rangeLength = 20

func zrange(g *generator, n int) {
	first := n * rangeLength
	g.send("ZRANGE", largeKey, strconv.Itoa(first), strconv.Itoa(first+rangeLength-1), "WITHSCORES")
	g.eachElement(n, rangeLength, func(rank int) { g.expect(g.key(g.ranking().itemAt[rank]), score(rank)) })
}

// byRank looks up a member with a command whose reply follows from its rank.
func byRank(name string, reply func(rank int) string) command {
	return func(g *generator, item int) {
		g.send(name, largeKey, g.key(item)).expectFound(item, func(item int) string {
			return reply(g.ranking().rankOf[item])
		})
	}
}

func scriptHash(script string) string { return fmt.Sprintf("%x", sha1.Sum([]byte(script))) }

func rateLimiter() pipeline {
	const script = `
local count = redis.call('INCR', KEYS[1])
if redis.call('TTL', KEYS[1]) < 0 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
if count > tonumber(ARGV[1]) then return 0 end
return 1`
	hash := scriptHash(script)
	return pipeline{script: script, depth: 16, command: func(g *generator, item int) {
		g.send("EVALSHA", hash, "1", g.key(item), "1000000000000", oneDay).expect("1")
	}}
}

func getsInLoop() pipeline {
	const script = `
local values = {}
for i = 1, #KEYS do values[i] = redis.call('GET', KEYS[i]) end
return values`
	return pipeline{script: script, mayMiss: true, command: getMany(50, "EVALSHA", scriptHash(script), "50")}
}

// readInScript passes the given number of keys to GET or MGET.
func readInScript(name string, keys, depth int) pipeline {
	script := "return redis.call('" + name + "', unpack(KEYS))"
	return pipeline{script: script, depth: depth, mayMiss: true, command: getMany(keys, "EVALSHA", scriptHash(script), strconv.Itoa(keys))}
}

func setInScript(depth int) pipeline {
	const script = "return redis.call('SET', KEYS[1], ARGV[1])"
	hash := scriptHash(script)
	return pipeline{script: script, depth: depth, command: func(g *generator, item int) {
		g.send("EVALSHA", hash, "1", g.key(item), g.value(item)).expect("OK")
	}}
}

func updateDocument() pipeline {
	const script = `
local doc = cjson.decode(redis.call('GET', KEYS[1]))
doc.visits = doc.visits + 1
redis.call('SET', KEYS[1], cjson.encode(doc))
return doc.id`
	hash := scriptHash(script)
	return pipeline{script: script, depth: 16, command: func(g *generator, item int) {
		g.send("EVALSHA", hash, "1", g.key(item)).expect(strconv.Itoa(item))
	}}
}

func arithmetic() pipeline {
	const script = `
local t, sum = {}, 0
for i = 1, 1000 do t[i] = i * i % 7 end
for i = 1, #t do sum = sum + t[i] * i end
return sum`
	sum := 0
	for i := 1; i <= 1000; i++ {
		sum += i * i % 7 * i
	}
	hash := scriptHash(script)
	return pipeline{script: script, command: func(g *generator, _ int) {
		g.send("EVALSHA", hash, "0").expect(strconv.Itoa(sum))
	}}
}
