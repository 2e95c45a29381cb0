package acl_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

var (
	userRules = strings.Fields(`on OFF nopass resetpass >a >b <a > #ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb
		!ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb #abc reset clearselectors skip-sanitize-payload
		sanitize-payload ( ) () (+get ~a) nonsense`)
	selectorRules = strings.Fields(`allkeys ~* resetkeys resetkeys ~a ~b* ~? %R~a %w~a %W~b* %R~c %RW~[bc] %wr~c %R %~a %RR~a ~
		allchannels &* resetchannels resetchannels &a &b* &? allcommands allcommands +@ALL -@all nocommands
		+get -GET +set -set +select -select +select|0 +SELECT|1 -select|0 +select| +config -config +config|get -config|get
		+config|get|x +config|nope +nope +@nope +publish +psubscribe -auth +cluster|slots -debug`)
	calls = strings.Split(`get a,get c,set a 1,set b1 1 get,set a 1 ifeq 2,mget a b c,mset a 1 c 2,del b,exists c,copy a b,
		rename c a,lpush a 1,lpop a,blpop a b 0,zunionstore a 2 b c,eval x 2 a b,eval_ro x 1 a,sort a store b,bitfield a get u8 0,
		bitfield a set u8 0 1,delex a,watch c,object encoding a,select 0,select 1,config get x,config set x y,command,command count,
		auth x,ping,publish a 1,spublish b1 1,subscribe a c,ssubscribe bb,psubscribe b*,psubscribe b1,unsubscribe zz,nope,get,
		migrate h p a 0 1,set a 1 ex get,eval x -1 c,eval x 3 a c,georadius a 0 0 1 m storedist c,georadius b 0 0 1 m store a,
		pfcount a b,pfmerge a c,xread streams a c 0 0,xreadgroup group g streams streams a >,sintercard 2 a b,hexists c f`, ",")
)

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func randomRule(r *rand.Rand) string {
	switch n := r.IntN(10); {
	case n < 2:
		return pick(r, userRules)
	case n < 4:
		return pick(r, []string{"+@", "+@", "-@"}) + pick(r, acl.Categories)
	case n < 5:
		return "(" + pick(r, selectorRules) + " +@" + pick(r, acl.Categories) + " " + pick(r, selectorRules) + ")"
	}
	return pick(r, selectorRules)
}

func dialBoth(t *testing.T) (riffle, redis *redistest.Conn) {
	return redistest.Dial(t, servertest.Start(t).Addr), redistest.Dial(t, redistest.StartRedis(t))
}

func TestRandomRulesAgainstRedis(t *testing.T) {
	riffle, redis := dialBoth(t)
	r := rand.New(rand.NewPCG(1, 2))
	compare := func(args ...string) {
		if got, want := riffle.Do(args...), redis.Do(args...); got.Raw != want.Raw {
			t.Fatalf("%q\nRiffle: %s\nRedis:  %s\nusers: %s", args, got, want, redis.Do("ACL", "LIST"))
		}
	}
	for round := range 600 {
		if round%12 == 0 {
			compare("ACL", "DELUSER", "ann")
			compare("CONFIG", "SET", "acl-pubsub-default", pick(r, []string{"allchannels", "resetchannels"}))
		}
		set := []string{"ACL", "SETUSER", "ann"}
		for range r.IntN(5) {
			set = append(set, randomRule(r))
		}
		compare(set...)
		compare("ACL", "GETUSER", "ann")
		compare("ACL", "LIST")
		for range 8 {
			compare(append([]string{"ACL", "DRYRUN", "ann"}, strings.Fields(pick(r, calls))...)...)
		}
	}
}

func TestCategoriesAreThoseOfRedis(t *testing.T) {
	riffle, redis := dialBoth(t)
	if got, want := riffle.Do("ACL", "CAT"), redis.Do("ACL", "CAT"); got.Raw != want.Raw {
		t.Errorf("got %s, want %s", got, want)
	}
	ours, theirs := riffle.Do("COMMAND", "LIST").Strings(), redis.Do("COMMAND", "LIST").Strings()
	shared := func(c *redistest.Conn, category string) []string {
		return slices.DeleteFunc(slices.Sorted(slices.Values(c.Do("ACL", "CAT", category).Strings())), func(name string) bool {
			return !slices.Contains(ours, name) || !slices.Contains(theirs, name)
		})
	}
	for _, category := range acl.Categories {
		if got, want := shared(riffle, category), shared(redis, category); !slices.Equal(got, want) {
			t.Errorf("@%s: got %s, want %s", category, got, want)
		}
	}
	for _, name := range theirs {
		if reply := riffle.Do("ACL", "SETUSER", "ann", "-"+name); reply.IsError() {
			t.Error(reply)
		}
	}
}
