package keyspace

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/riffledb/riffle/internal/object"
)

// Each token has exactly one key at every instant, under an ever-changing name.
func TestKeysSeesOneInstant(t *testing.T) {
	const tokens = 300
	ks := openKeyspace(t, 2, tinyLimits)
	var moves [tokens]int
	nameOf := func(i int) []byte { return fmt.Append(nil, "token:", i, ":", moves[i]) }
	place := func(tx *Tx) {
		for i := range tokens {
			tx.SetString(nameOf(i), nil, object.Never)
		}
	}
	for db := range 2 {
		fill(ks, 1, func(tx *Tx, _ []byte, _ int) { tx.Select(db); place(tx) })
		fill(ks, 10_000, func(tx *Tx, name []byte, _ int) { tx.Select(db); tx.SetString(name, nil, object.Never) })
	}
	var stop atomic.Bool
	var background, readers sync.WaitGroup
	background.Go(func() {
		tx := ks.NewTx(func() {})
		defer tx.Trim()
		for round := 1; !stop.Load(); round++ {
			_ = tx.Lock(AllShards) // Nobody is busy.
			i := rand.IntN(tokens)
			old := nameOf(i)
			moves[i]++
			for db := range 2 {
				tx.Select(db)
				tx.Delete(old)
				tx.SetString(nameOf(i), nil, object.Never)
			}
			if round%2000 == 0 {
				tx.Flush(1, false)
				place(tx)
			} else if round%10 == 0 {
				tx.Swap(0, 1)
			}
			tx.Unlock()
			runtime.Gosched()
		}
	})
	background.Go(func() {
		for !stop.Load() {
			if err := ks.Snapshot(t.Context(), io.Discard, noPreamble); err != nil {
				t.Error(err)
			}
		}
	})
	isToken := func(key []byte) bool { return key[0] == 't' }
	for _, f := range []Filter{{Prefix: []byte("token:")}, {Keep: isToken}} {
		readers.Go(func() {
			tx := ks.NewTx(func() {})
			defer tx.Trim()
			for range 40 {
				var got []string
				err := tx.Keys(f, func(key []byte) { got = append(got, strings.Split(string(key), ":")[1]) }, func() { got = nil })
				if slices.Sort(got); err != nil || len(got) != tokens || len(slices.Compact(got)) != tokens {
					t.Errorf("got %d keys, error %v; want one for each of %d tokens", len(got), err, tokens)
					return
				}
			}
		})
	}
	readers.Wait()
	stop.Store(true)
	background.Wait()
}

func TestPageAndDeleteKeepToTheFilter(t *testing.T) {
	ks := openKeyspace(t, 1, tinyLimits)
	fill(ks, 10_000, func(tx *Tx, name []byte, _ int) { tx.SetString(name, nil, object.Never) })
	tx := ks.NewTx(func() {})
	defer tx.Trim()
	f := Filter{Prefix: []byte("name:"), Keep: func(key []byte) bool { return key[len(key)-1] == '3' }}
	var got []string
	page, err := tx.Page(PageQuery{Filter: f, Offset: 500, Limit: 2}, func(key []byte) { got = append(got, string(key)) })
	if want := []string{"name:10000005003", "name:10000005013"}; err != nil || page.Total != 1000 || !page.More || !slices.Equal(got, want) {
		t.Errorf("got %q, %+v, %v; want %q of 1000", got, page, err, want)
	}
	if deleted, err := tx.DeleteMatching(f, func([][]byte) error { return nil }); deleted != 1000 || err != nil {
		t.Errorf("deleted %d keys, error %v; want 1000", deleted, err)
	}
}
