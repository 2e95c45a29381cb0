package replica

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/command"
)

// ackInterval is how often a replica acknowledges unasked.
const ackInterval = time.Second

// An applier applies the stream of one connection.
type applier struct {
	*connection
	replayer *command.Replayer
	// applied is the offset that has reached the system, and synced the disk.
	applied, synced atomic.Int64
}

func (c *connection) follow() error {
	a := &applier{connection: c, replayer: c.Engine.NewLiveReplayer()}
	defer a.replayer.Close()
	c.mu.Lock()
	stream := newStreamReader(c.in, max(c.db, 0), a.replayer.Accepts)
	a.applied.Store(c.end)
	c.mu.Unlock()

	var acking sync.WaitGroup
	defer acking.Wait()
	defer c.conn.Close()
	ctx, stopAcking := context.WithCancel(c.ctx)
	defer stopAcking()
	acking.Go(func() { a.keepAcknowledging(ctx) })
	for {
		b, failure := stream.next()
		if err := a.take(b); err != nil {
			return err
		} else if failure != nil {
			return failure
		}
	}
}

func (a *applier) take(b batch) error {
	if len(b.text) > 0 {
		if err := a.apply(b); err != nil {
			return err
		}
		a.Store.Flush()
		a.applied.Add(int64(len(b.text)))
	}
	if b.wantsAck {
		return a.acknowledge(false)
	}
	return nil
}

// apply makes a batch, its place and its passing on to other replicas one transaction.
func (a *applier) apply(b batch) error {
	const placeSize = 128
	if len(b.effects) > 0 {
		if err := a.Store.Reserve(len(b.text) + placeSize); err != nil {
			return err
		}
	}
	tx := a.replayer.Tx()
	defer a.replayer.Pause()
	if err := a.ctx.Err(); err != nil {
		return err
	}
	if err := a.replayer.ApplyAll(b.effects); err != nil {
		a.disown(tx) // The data lies between two offsets.
		return haltError{fmt.Errorf("a write of the primary's failed here, so the two differ: %w", err)}
	}
	a.mu.Lock()
	id, end := a.id, a.end+int64(len(b.text))
	a.mu.Unlock()
	if tx.Wrote() {
		tx.Remark(place(id, end, b.db)...)
	}
	mark := tx.Seal()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mark, a.db = max(a.mark, mark), b.db
	a.write(b.text)
	return nil
}

func (a *applier) keepAcknowledging(ctx context.Context) {
	ticker := time.NewTicker(ackInterval)
	defer ticker.Stop()
	// If it cannot write, the connection's reads will fail too.
	for err := a.acknowledge(false); err == nil; err = a.acknowledge(true) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// acknowledge tells the primary how far the replica is. It first syncs the
// journal if appendfsync would have by now.
func (a *applier) acknowledge(secondHasPassed bool) error {
	cfg, applied := a.Engine.Config(), a.applied.Load()
	due := cfg.AppendFsync == "always" || cfg.AppendFsync == "everysec" && secondHasPassed
	if cfg.AppendOnly && due && applied > a.synced.Load() && a.Store.Sync() == nil {
		a.synced.Store(applied)
	}
	return a.send("REPLCONF", "ACK", strconv.FormatInt(applied, 10), "FACK", strconv.FormatInt(a.synced.Load(), 10))
}
