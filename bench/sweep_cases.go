//go:build linux

package main

// fixtures is the sweep's table: each kind of value, and the cases that run on it.
//
// A case is a line. It starts with the size of the job: 1 if that does not
// depend on the value's size, and n if it does. Then ! says that the case uses
// its data up, and ? that correct servers may reply differently. Commands that
// share a line, as when one undoes another, are timed together. The words with
// a $ are in [placeholders].
var fixtures = []*fixture{
	{name: "string", copies: 25, finish: "SET $key $text; SET $other $text", cases: `
		n   GET $key
		n   MGET $key $other
		n   GETEX $key EX 9000
		n   GETSET $key $text
		n!  GETDEL $key
		n   SET $key $text
		n   SETEX $key 9000 $text
		n   PSETEX $key 9000000 $text
		n!  SETNX $to $text
		n   MSET $key $text $to $text
		n   MSETEX 2 $key $text $to $text EX 9000
		n!  MSETNX $to $text
		n!  DELEX $key IFEQ $text
		n!  DELIFEQ $key $text
		n   DIGEST $key
		1   STRLEN $key
		1   GETRANGE $key $index $index+20
		1   SUBSTR $key $index $index+20
		1   SETRANGE $key $index abcdefgh
		1!  APPEND $key abcdefgh
		1   GETBIT $key $index
		1   SETBIT $key $index 1
		1   BITFIELD $key INCRBY u8 $index 1 GET i16 $index
		1   BITFIELD_RO $key GET u8 $index
		n   BITCOUNT $key
		n   BITOP XOR $to $key $other
		n   BITOP NOT $to $key
		n   LCS $key word LEN
		1   EXISTS $key
		1   TOUCH $key
		1   TYPE $key
		1   EXPIRE $key 9000
		1   PEXPIRE $key 9000000
		1   EXPIREAT $key 4000000000
		1   PEXPIREAT $key 4000000000000
		1   EXPIRE $key 9000; PERSIST $key
		1   RENAME $key $to; RENAME $to $key
		1   RENAMENX $key $to; RENAMENX $to $key
		1   MOVE $key 1; SELECT 1; MOVE $key 0; SELECT 0
		1?  OBJECT ENCODING $key
		1?  OBJECT IDLETIME $key
		1?  OBJECT REFCOUNT $key
		n!  UNLINK $key` + wholeValueCases},
	{name: "bitmap", copies: 25, finish: "SETRANGE $key $bytes x", cases: `
		n   BITPOS $key 1`},
	{name: "counter", oneSize: true, settings: []string{"--maxmemory-policy", "allkeys-lfu"}, finish: "SET $key 1000000 EX 9000", cases: `
		1   INCR $key
		1   DECR $key
		1   INCRBY $key 7
		1   DECRBY $key 7
		1   INCRBYFLOAT $key 0.25
		1   INCREX $key BYINT 7 EX 9000
		1?  TTL $key
		1?  PTTL $key
		1?  EXPIRETIME $key
		1?  PEXPIRETIME $key
		1?  OBJECT FREQ $key`},
	{name: "database", loose: true, add: "SET $item $value", cases: `
		n   KEYS *7
		1?  SCAN 0 COUNT 10
		1?  RANDOMKEY
		1   KEYPAGE item: LIMIT 10
		n!  DELMATCH *7`},
	{name: "hash", add: "HSET $key $item $index", cases: `
		1   HGET $key $item
		1   HMGET $key $item $shifted $new
		1   MHGET 1 $key FIELDS 1 $item
		1   HEXISTS $key $item
		1   HSTRLEN $key $item
		1   HLEN $key
		1?  HRANDFIELD $key
		n?  HRANDFIELD $key $half WITHVALUES
		1?  HSCAN $key 0 COUNT 10
		1?  HPAGE $key LIMIT 10 BY FIELD
		n!? HPAGE $key LIMIT 10 BY ADDED
		n   HGETALL $key
		n   HKEYS $key
		n   HVALS $key
		1   HSET $key $item $value
		1   HMSET $key $item $index $shifted $index
		1!  HSETNX $key $new $value
		1   HINCRBY $key $item 7
		1   HINCRBYFLOAT $key $item 0.25
		1!  HDEL $key $item
		1!  HGETDEL $key FIELDS 1 $item
		1!  HEXPIRE $key 9000 FIELDS 1 $item` + wholeValueCases},
	{name: "expiring hash", add: "HSETEX $key EX 9000 FIELDS 1 $item $value", cases: `
		1?  HTTL $key FIELDS 1 $item
		1?  HPTTL $key FIELDS 1 $item
		1?  HEXPIRETIME $key FIELDS 1 $item
		1?  HPEXPIRETIME $key FIELDS 1 $item
		1   HPEXPIRE $key 9000000 FIELDS 1 $item
		1   HEXPIREAT $key 4000000000 FIELDS 1 $item
		1   HPEXPIREAT $key 4000000000000 FIELDS 1 $item
		1   HGETEX $key EX 9000 FIELDS 1 $item
		1   HSETEX $key EX 9000 FIELDS 1 $item $value
		1!  HPERSIST $key FIELDS 1 $item`},
	{name: "set", add: "SADD $key $item; SADD $other $shifted", cases: `
		1   SISMEMBER $key $item
		1   SMISMEMBER $key $item $shifted $new
		1   SCARD $key
		1?  SRANDMEMBER $key
		n?  SRANDMEMBER $key $half
		1?  SSCAN $key 0 COUNT 10
		1?  SPAGE $key LIMIT 10 BY MEMBER
		n   SMEMBERS $key
		n   SINTER $key $other
		n   SUNION $key $other
		n   SDIFF $key $other
		n   SINTERCARD 2 $key $other
		n   SINTERSTORE $to $key $other
		n   SUNIONSTORE $to $key $other
		n   SDIFFSTORE $to $key $other
		1!  SADD $key $new
		1!  SREM $key $item
		1!  SMOVE $key $to $item
		1!? SPOP $key
		n!? SPOP $key $most
		n   SORT_RO $key ALPHA` + wholeValueCases},
	{name: "sorted set", add: "ZADD $key $index $item; ZADD $other $index $shifted", cases: `
		1   ZSCORE $key $item
		1   ZMSCORE $key $item $shifted $new
		1   ZRANK $key $item
		1   ZREVRANK $key $item
		1   ZCARD $key
		1   ZCOUNT $key $index +inf
		1?  ZRANDMEMBER $key
		n?  ZRANDMEMBER $key $half WITHSCORES
		1?  ZSCAN $key 0 COUNT 10
		1?  ZPAGE $key LIMIT 10 MIN $index
		n   ZRANGE $key 0 -1 WITHSCORES
		1   ZREVRANGE $key $index $index+20
		1   ZRANGEBYSCORE $key $index +inf LIMIT 0 10
		1   ZREVRANGEBYSCORE $key $index -inf LIMIT 0 10
		n   ZRANGESTORE $to $key 0 $half
		n   ZINTER 2 $key $other
		n   ZUNION 2 $key $other
		n   ZDIFF 2 $key $other
		n   ZINTERCARD 2 $key $other
		n   ZINTERSTORE $to 2 $key $other
		n   ZUNIONSTORE $to 2 $key $other
		n   ZDIFFSTORE $to 2 $key $other
		1!  ZADD $key $index $new
		1   ZINCRBY $key 7 $item
		1!  ZREM $key $item
		1!  ZPOPMIN $key
		n!  ZPOPMAX $key $most
		1!  ZMPOP 1 $key MIN
		1!  BZPOPMIN $key 1
		1!  BZPOPMAX $key 1
		1!  BZMPOP 1 1 $key MAX
		n!  ZREMRANGEBYRANK $key 0 $half
		n!  ZREMRANGEBYRANK $key 1 -1
		1!  ZREMRANGEBYSCORE $key $index $index` + wholeValueCases},
	{name: "lexical set", add: "ZADD $key 0 $item", cases: `
		1   ZLEXCOUNT $key [$item +
		1   ZRANGEBYLEX $key [$item + LIMIT 0 10
		1   ZREVRANGEBYLEX $key [$item - LIMIT 0 10
		1!  ZREMRANGEBYLEX $key [$item [$item`},
	{name: "list", copies: 3, add: "RPUSH $key $item", finish: "RPUSH $key last", cases: `
		1   LLEN $key
		1   LINDEX $key $index
		1   LRANGE $key $index $index+20
		n   LRANGE $key 0 -1
		n   LPOS $key last
		1   LSET $key $index $new
		n!  LINSERT $key BEFORE last $new
		n!  LREM $key 0 last
		n!  LTRIM $key $half -1
		1!  LPUSH $key $new
		1!  RPUSH $key $new
		1!  LPUSHX $key $new
		1!  RPUSHX $key $new
		1!  LPOP $key
		1!  RPOP $key
		n!  RPOP $key $most
		1!  LMPOP 1 $key LEFT
		1!  BLPOP $key 1
		1!  BRPOP $key 1
		1!  BLMPOP 1 1 $key RIGHT
		1!  LMOVE $key $to LEFT RIGHT
		1!  BLMOVE $key $to LEFT RIGHT 1
		1   RPOPLPUSH $key $key
		1   BRPOPLPUSH $key $key 1` + wholeValueCases},
	{name: "list of numbers", add: "RPUSH $key $index; SET weight:$index $index", cases: `
		n   SORT $key
		n   SORT $key DESC LIMIT 0 10
		n   SORT $key BY weight:* STORE $to`},
	{name: "sketch", copies: 3, add: "PFADD $key $item; PFADD $other $shifted", cases: `
		1!  PFADD $key $new
		1   PFCOUNT $key
		n   PFCOUNT $key $other
		n   PFMERGE $to $key $other`},
	{name: "places", add: "GEOADD $key $lon $lat $item", cases: `
		1?  GEOPOS $key $item
		1   GEOHASH $key $item
		1   GEODIST $key $item item:00000000000
		1   GEOSEARCH $key FROMMEMBER $item BYBOX 300 300 m ASC
		1   GEORADIUS_RO $key $lon $lat 150 m WITHDIST
		1   GEORADIUSBYMEMBER_RO $key $item 150 m
		n   GEORADIUS $key $lon $lat 900 km ASC
		1   GEORADIUSBYMEMBER $key $item 150 m
		n   GEOSEARCHSTORE $to $key FROMMEMBER $item BYRADIUS 900 km
		1!  GEOADD $key $lon $lat $new`},
	{name: "stream", inOrder: true, add: "XADD $key $id event $value", finish: "XGROUP CREATE $key group 0", cases: `
		1   XLEN $key
		n   XRANGE $key - +
		1   XREVRANGE $key $id - COUNT 10
		1   XREAD COUNT 10 STREAMS $key $index
		1?  XINFO STREAM $key
		1   XINFO GROUPS $key
		1!? XADD $key * event $value
		1!  XDEL $key $id
		1!  XDELEX $key IDS 1 $id
		n!  XTRIM $key MAXLEN $half
		1   XSETID $key 4000000000000-0
		1!  XCFGSET $key IDMP-MAXSIZE 50
		1!  XIDMPRECORD $key producer $item $id
		1!  XREADGROUP GROUP group reader COUNT 1 STREAMS $key >
		n!  XREADGROUP GROUP group reader STREAMS $key >
		1   XGROUP SETID $key group $id
		1   XGROUP CREATE $key $new 0; XGROUP DESTROY $key $new
		1   XGROUP CREATECONSUMER $key group $new; XGROUP DELCONSUMER $key group $new` + wholeValueCases},
	{name: "pending stream", inOrder: true, add: "XADD $key $id event $value",
		finish: "XGROUP CREATE $key group 0; XREADGROUP GROUP group reader STREAMS $key >", cases: `
		1   XPENDING $key group
		1?  XPENDING $key group $id + 10
		1?  XINFO CONSUMERS $key group
		1!  XACK $key group $id
		1!  XACKDEL $key group IDS 1 $id
		1!  XNACK $key group FAIL IDS 1 $id
		1   XCLAIM $key group heir 0 $id
		1   XAUTOCLAIM $key group heir 0 $id COUNT 1
		n!  XGROUP DELCONSUMER $key group reader`},
	{name: "script", oneSize: true, cases: `
		n   EVAL $switches 0
		n   EVAL $throws 0
		n   EVAL $faults 0`},
}

// wholeValueCases run on each type.
const wholeValueCases = `
		n   COPY $key $to REPLACE
		n?  DUMP $key
		n   RESTORE $to 0 $dump REPLACE
		n!  DEL $key`
