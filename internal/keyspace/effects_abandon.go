package keyspace

import (
	"errors"
	"math"
)

// Unreachable is a mark that no log ever reaches.
const Unreachable = math.MaxUint64

var errAbandoned = errors.New("a script was stopped halfway, so the data in memory must not be saved")

// void is the log of an abandoned keyspace.
type void struct{}

func (void) Append([]byte) uint64 { return Unreachable }

// Abandon is for a roaming transaction that must stop halfway because the
// server does. Its writes cannot be undone, so from here on nothing is logged,
// saved or shown to a client.
func (tx *Tx) Abandon() {
	tx.SetLog(void{})
	tx.ks.StopRelay()
	tx.MarkAll(Unreachable)
}

// MarkAll makes whoever uses any shard wait for at least the given mark. It
// needs the turn and every shard.
func (tx *Tx) MarkAll(mark uint64) {
	tx.hold(AllShards)
	for i := range tx.ks.shards {
		tx.ks.shards[i].mark = max(tx.ks.shards[i].mark, mark)
	}
}

func (ks *Keyspace) abandoned() bool { return ks.log == Log(void{}) }
