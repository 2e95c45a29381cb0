package keyspace

import "github.com/riffledb/riffle/internal/resp"

// ErrNoMemory is for what the system cannot hold, whatever maxmemory allows.
var ErrNoMemory = resp.ErrNoMemory

// indexedPerHold is how many keys are added to an index at once: about 100 µs of work.
const indexedPerHold = 512

// withIndex runs work with every shard held, at a moment when the selected
// database's index is complete and holds no expired key, so that it counts right.
func (tx *Tx) withIndex(pace *pacer, work func()) error {
	// Each round allows more work under every shard, so keys that expire as fast
	// as they are written cannot put work off for ever.
	for steps := 8; ; steps *= 2 {
		ready := true
		err := pace.step(AllShards, func() {
			left := steps
			for shard := 0; shard < shardCount && ready; shard++ {
				for s := (Sweeper{tx: tx, shard: shard}); ready && !s.prepareIndex(); left-- {
					ready = left > 0
				}
			}
			if ready {
				work()
			}
		})
		if ready || err != nil {
			return err
		}
		for shard := range shardCount {
			for s, done, stuck := (Sweeper{tx: tx, shard: shard}), false, false; !done; {
				if err := pace.step(1<<shard, func() { done, stuck = s.prepareIndex(), tx.db[shard].keys.Stuck() }); err != nil {
					return err
				} else if stuck {
					return ErrNoMemory
				}
			}
		}
	}
}

// prepareIndex does a little of the work that the sweeper's shard of the
// selected database needs, or reports that none is left.
func (s *Sweeper) prepareIndex() (finished bool) {
	tx := s.tx
	p := &tx.db[s.shard]
	return s.sweepPart(p) && p.keys.Extend(tx.env.Arena, tx.env.Order(), indexedPerHold, int64(tx.Now()))
}

// IndexSize returns the number of keys in the prefix index, and the bytes it
// takes, in all databases. It needs every shard.
func (tx *Tx) IndexSize() (keys, bytes int) {
	tx.hold(AllShards)
	for db := range tx.ks.databases {
		for shard := range shardCount {
			k, b := tx.ks.databases[db][shard].keys.IndexSize()
			keys, bytes = keys+k, bytes+b
		}
	}
	return keys, bytes
}
