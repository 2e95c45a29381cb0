//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/slot"
)

// spreadRead is a workload in which one caller of go-redis's cluster client
// reads batches of random keys. Each round tries every way to do that, and keeps
// the fastest by the wall clock among those that the server accepts.
type spreadRead struct{}

const spreadKeys = 1000

// A readWay returns the values of keys, in order.
type readWay func(ctx context.Context, c *redis.ClusterClient, keys []string) ([]any, error)

var readWays = []readWay{pipelinedGets, mgetPerSlot, mgetPerNode, oneMGet}

func (spreadRead) prepare(o *options) probe {
	var keys, values []string
	for _, item := range newRandom().Perm(o.items) {
		keys, values = append(keys, o.key(item)), append(values, o.value(item))
	}
	ctx, loaded, next := context.Background(), map[*server]bool{}, 0
	return func(s *server) (best sample, err error) {
		c := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{s.address()}})
		defer c.Close()
		for at := 0; !loaded[s] && at < len(keys) && err == nil; at += spreadKeys {
			_, err = c.Pipelined(ctx, func(p redis.Pipeliner) error {
				for i := at; i < min(at+spreadKeys, len(keys)); i++ {
					p.Set(ctx, keys[i], values[i], 0)
				}
				return nil
			})
		}
		loaded[s] = true
		for _, way := range readWays {
			read := func() error {
				next = (next + spreadKeys) % max(1, len(keys)-spreadKeys)
				end := min(next+spreadKeys, len(keys))
				got, err := way(ctx, c, keys[next:end])
				if err == nil && !slices.EqualFunc(got, values[next:end], func(a any, b string) bool { return a == b }) {
					return errors.New("wrong values")
				}
				return err
			}
			if err != nil {
				break
			}
			if err = read(); redis.HasErrorPrefix(err, "CROSSSLOT") { // This also opens the connections.
				err = nil
			} else if err == nil {
				var measured sample
				if measured, err = timeCalls(s, o.roundLength, read); measured.wallRate > best.wallRate {
					best = measured
				}
			}
		}
		return best, err
	}
}

func timeCalls(s *server, length time.Duration, call func() error) (sample, error) {
	return timeTraffic(s, 1, func(_ *pool, t *traffic) error {
		for end := time.Now().Add(length); t.operations == 0 || time.Until(end) > 0; t.operations++ {
			start := time.Now()
			if err := call(); err != nil {
				return err
			}
			t.latencies = append(t.latencies, time.Since(start))
		}
		return nil
	})
}

func pipelinedGets(ctx context.Context, c *redis.ClusterClient, keys []string) ([]any, error) {
	p := c.Pipeline()
	for _, key := range keys {
		p.Get(ctx, key)
	}
	replies, err := p.Exec(ctx)
	values := make([]any, len(replies))
	for i, reply := range replies {
		values[i] = reply.(*redis.StringCmd).Val()
	}
	return values, err
}

// A batch is some of the keys, with the place of each among them all.
type batch struct {
	keys   []string
	places []int
	reply  *redis.SliceCmd
}

func divide[K comparable](keys []string, by func(key string) K) map[K]*batch {
	batches := map[K]*batch{}
	for i, key := range keys {
		k := by(key)
		if batches[k] == nil {
			batches[k] = new(batch)
		}
		b := batches[k]
		b.keys, b.places = append(b.keys, key), append(b.places, i)
	}
	return batches
}

func gather[K comparable](batches map[K]*batch, size int) ([]any, error) {
	values := make([]any, size)
	for b := range maps.Values(batches) {
		if err := b.reply.Err(); err != nil {
			return nil, err
		}
		for i, value := range b.reply.Val() {
			values[b.places[i]] = value
		}
	}
	return values, nil
}

func mgetPerSlot(ctx context.Context, c *redis.ClusterClient, keys []string) ([]any, error) {
	batches, p := divide(keys, func(key string) slot.Slot { return slot.Of([]byte(key)) }), c.Pipeline()
	for _, b := range batches {
		b.reply = p.MGet(ctx, b.keys...)
	}
	if _, err := p.Exec(ctx); err != nil {
		return nil, err
	}
	return gather(batches, len(keys))
}

func mgetPerNode(ctx context.Context, c *redis.ClusterClient, keys []string) ([]any, error) {
	var failure error
	batches := divide(keys, func(key string) *redis.Client {
		node, err := c.MasterForKey(ctx, key)
		if err != nil {
			failure = fmt.Errorf("finding the node of %s: %w", key, err)
		}
		return node
	})
	if failure != nil {
		return nil, failure
	}
	var calls sync.WaitGroup
	for node, b := range batches {
		calls.Go(func() { b.reply = node.MGet(ctx, b.keys...) })
	}
	calls.Wait()
	return gather(batches, len(keys))
}

func oneMGet(ctx context.Context, c *redis.ClusterClient, keys []string) ([]any, error) {
	node, err := c.MasterForKey(ctx, keys[0])
	if err != nil {
		return nil, err
	}
	return node.MGet(ctx, keys...).Result()
}
