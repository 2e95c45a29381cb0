package admin

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
)

// An operator runs each command afresh, as the command line does.
type operator struct {
	*testing.T
	entry   *clustertest.Member
	consent error
	out     strings.Builder
}

func (o *operator) admin() *Admin {
	o.out.Reset()
	options, _ := client.Options{}.At(o.entry.Addr)
	return &Admin{Options: options, Out: &o.out, Confirm: func(string) error { return o.consent }}
}

// ok expects a command to have succeeded, having printed each of texts.
func (o *operator) ok(err error, texts ...string) {
	o.Helper()
	if err != nil {
		o.Fatalf("%v, after:\n%s", err, &o.out)
	}
	for _, text := range texts {
		if !strings.Contains(o.out.String(), text) {
			o.Errorf("want %q in:\n%s", text, &o.out)
		}
	}
}

func (o *operator) refused(err error, text string) {
	o.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		o.Fatalf("got %v, want %q", err, text)
	}
}

func (o *operator) start(n int) (members []*clustertest.Member, addresses []string) {
	for range n {
		m := clustertest.StartMember(o.T)
		members, addresses = append(members, m), append(addresses, m.Addr)
	}
	return members, addresses
}

const keys = 200

// eachKey sets the keys, or checks that they are there, through a stock client.
func (o *operator) eachKey(set bool) {
	o.Helper()
	c := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{o.entry.Addr}})
	defer c.Close()
	_, err := c.Pipelined(o.Context(), func(p redis.Pipeliner) error {
		for i := range keys {
			if set {
				p.Set(o.Context(), strconv.Itoa(i), i, 0)
			}
			p.Get(o.Context(), strconv.Itoa(i))
		}
		return nil
	})
	o.ok(err)
}

func TestCreateIsRepeatableAndTakesNobodysData(t *testing.T) {
	t.Parallel()
	o, ctx := &operator{T: t}, t.Context()
	members, at := o.start(7)
	o.entry = members[0]
	o.refused(o.admin().Status(ctx), "is in no cluster")
	o.refused(o.admin().Create(ctx, "c", 2, at[:4]), "1, 3 or 5")
	o.refused(o.admin().Create(ctx, "c", 3, at[:4]), "do not divide")
	o.refused(o.admin().Create(ctx, "c", 3, []string{at[0], at[1], at[0]}), "named twice")
	o.refused(o.admin().Create(ctx, "two words", 1, at[:1]), "a cluster's name")

	// As an interrupted attempt would have left it.
	members[0].Dial().Do("CLUSTER", "NEWSHARD", "NAME", "c", "SLOTS", "0", "8191")
	members[0].Dial().Do("CLUSTER", "ADDMEMBER", members[1].Peer)
	o.refused(o.admin().Status(ctx), "not every slot is served")
	for range 2 {
		o.ok(o.admin().Create(ctx, "c", 3, at[:6]), `"c": 2 shards, 6 members, 16384 of`)
	}
	o.eachKey(true)
	o.refused(o.admin().Create(ctx, "c", 1, at[:6]), "already belongs")

	other := members[6].Dial()
	other.Do("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	other.Do("SET", "mine", "1")
	o.refused(o.admin().AddShard(ctx, at[6:]), "keeps its data")
	o.refused(o.admin().Replace(ctx, at[1], at[6]), "keeps its data")
	leader := clustertest.Shard(members[:3]).Leader()
	o.refused(leader.AddMember(ctx, members[6].Peer), "keeps its data")
	if got := other.Do("GET", "mine").Text; got != "1" {
		t.Errorf("got %q", got)
	}
}

func TestMembersComeAndGo(t *testing.T) {
	t.Parallel()
	o, ctx := &operator{T: t}, t.Context()
	members, at := o.start(5)
	o.entry = members[0]
	o.ok(o.admin().Create(ctx, "c", 1, at[:1]))
	o.eachKey(true)
	o.refused(o.admin().Failover(ctx, at[0]), "only one member")
	o.refused(o.admin().Remove(ctx, at[:1]), "the only shard")
	o.refused(o.admin().AddMembers(ctx, at[0], at[1:2]), "not 2")
	o.ok(o.admin().AddMembers(ctx, at[0], at[1:3]), "3 members")
	o.ok(o.admin().Failover(ctx, at[0]), "now leads")

	o.entry = members[2]
	members[1].Stop()
	clustertest.Shard(members[:3]).Leader()
	o.ok(o.admin().Status(ctx), "unreachable")
	o.refused(o.admin().Failover(ctx, at[1]), "cannot take over")
	for range 2 {
		o.ok(o.admin().Replace(ctx, at[1], at[3]), "3 members")
	}
	leader := clustertest.Shard{members[0], members[2], members[3]}.Leader()
	o.entry = members[4]
	o.refused(o.admin().Replace(ctx, leader.Addr, at[4]), "is in no cluster")
	o.entry = leader
	o.ok(o.admin().Replace(ctx, leader.Addr, at[4]), "3 members")

	o.entry = members[4]
	o.refused(o.admin().Remove(ctx, at[1:2]), "no member")
	o.ok(o.admin().Remove(ctx, at[:4]), "1 member,")
	o.eachKey(false)
}

func TestShardsComeAndGo(t *testing.T) {
	t.Parallel()
	o, ctx := &operator{T: t, consent: errors.New("declined")}, t.Context()
	members, at := o.start(3)
	o.entry = members[0]
	o.ok(o.admin().Create(ctx, "c", 1, at[:1]))
	o.eachKey(true)
	o.entry.Dial().Do("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)")

	o.refused(o.admin().AddShard(ctx, at[1:2]), "declined")
	o.consent = nil
	o.ok(o.admin().AddShard(ctx, at[1:2]), "has no slots")
	o.consent = errors.New("asked again")
	o.ok(o.admin().AddShard(ctx, at[1:2]), "2 shards")
	o.ok(o.admin().AddShard(ctx, at[2:]), "3 shards")

	// The command is interrupted in the middle of a move, which goes on.
	interrupted, interrupt := context.WithCancel(ctx)
	members[0].ObserveMoves(func(string) { interrupt() })
	if err := o.admin().Rebalance(interrupted); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	o.ok(o.admin().Rebalance(ctx), "5462 slots", "5461 slots")
	if got := members[2].Dial().Do("FCALL", "one", "0").String(); !strings.Contains(got, "1") {
		t.Errorf("a new shard lacks the function: %s", got)
	}
	o.eachKey(false)

	o.refused(members[0].Retire(ctx), "still has slots")
	for range 2 {
		o.ok(o.admin().RemoveShard(ctx, at[0]), "2 shards", "8192 slots", "has left the cluster")
	}
	o.entry = members[2]
	o.ok(o.admin().Remove(ctx, at[1:2]), "1 shard,", "200 keys")
	redistest.Eventually(t, "any keys in one command again", func() bool { return members[2].View().Undivided() })
	o.eachKey(false)
}
