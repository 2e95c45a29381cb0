package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/snapshot"
)

// A transfer is a full sync on its way out. The snapshot goes to a file first,
// because writers wait for a snapshot that falls behind, and must not for a replica.
type transfer struct {
	*follower
	ctx  context.Context
	file string
	// asSnapshot means that the file goes as it is, and not as RDB.
	asSnapshot bool

	// These are as of the instant.
	announcement string
	style        rdb.Style
	libraries    [][]byte
}

var errStalled = errors.New("it has read nothing for longer than repl-timeout")

// beginFullSync needs the mutex, and must be called by the follower's own command.
func (f *follower) beginFullSync() {
	t := &transfer{follower: f, file: persist.ScratchName(), style: command.RDBStyle(f.Engine.Config())}
	t.style.ForValkey = t.style.ForValkey && f.silent || f.isValkey
	t.style.Compress, t.style.NoChecksum = t.style.Compress && !f.noCompression, f.noChecksum
	// A cluster's order of keys is of no use elsewhere, and its snapshots hold more than data.
	t.asSnapshot = f.readsSnapshots && !f.onlyFile && !f.noKeys && !f.Engine.Keyspace().BySlot()
	t.ctx, f.stop = context.WithCancel(f.closing)
	f.parts, f.taken = make(chan []byte, 1), make(chan struct{}, 1)
	f.join(awaitingInstant)
	f.session.CountSync(command.FullSync)
	f.session.StartFeed()
	f.running.Go(t.run)
}

func (t *transfer) run() {
	started := time.Now()
	err := t.send()
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.stage == gone:
		return
	case errors.Is(err, errStalled):
		t.drop(err.Error())
		return
	case err != nil:
		t.log.Error("cannot make a full sync", "replica", t.name(), "cause", err)
		t.leave()
		return
	case t.onlyFile:
		t.leave()
	default:
		t.advance(online)
	}
	t.log.Info("Sent a full sync", "replica", t.name(), "took", time.Since(started).Round(time.Millisecond))
}

func (t *transfer) send() error {
	stopHumming := hum(t)
	defer stopHumming()
	select {
	case t.transfers <- struct{}{}:
		defer func() { <-t.transfers }()
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
	defer t.FS.Remove(t.file) //nolint:errcheck // There may be none, and the next start would remove it.
	header, trailer, err := t.prepare()
	if stopHumming(); err != nil {
		_, _ = fmt.Fprint(t, "-ERR cannot make a full sync; the log has the cause\r\n") // It may have gone.
		return err
	}
	t.mu.Lock()
	if t.stage == capturing {
		t.stage, t.deaf = receivingFile, trailer != ""
	}
	t.mu.Unlock()
	if _, err := io.WriteString(t, t.announcement+header); err != nil {
		return err
	}
	if err := t.writeFile(t); err != nil {
		return err
	}
	_, err = io.WriteString(t, trailer)
	return err
}

// prepare captures the data, and returns what is to go before and after the file.
func (t *transfer) prepare() (header, trailer string, err error) {
	if err := t.capture(); err != nil {
		return "", "", err
	}
	if t.asSnapshot {
		info, err := t.FS.Stat(t.file)
		return fmt.Sprintf("$%d\r\n", info.Size), "", err
	}
	if t.knowsEndMark {
		mark := newID()
		return "$EOF:" + mark + "\r\n", mark, nil
	}
	var size byteCounter
	err = t.writeFile(&size)
	return fmt.Sprintf("$%d\r\n", size), "", err
}

type byteCounter int64

func (n *byteCounter) Write(p []byte) (int, error) {
	*n += byteCounter(len(p))
	process.StandAside()
	return len(p), nil
}

func (t *transfer) capture() (err error) {
	if t.noKeys {
		t.Engine.Exclusively(func(tx *keyspace.Tx) {
			t.libraries, err = t.Scripts.Libraries(), t.atInstant(tx)
		})
		return err
	}
	file, err := t.FS.Create(t.file)
	if err != nil {
		return err
	}
	err = t.Engine.Keyspace().Snapshot(t.ctx, io.NewOffsetWriter(file, 0), func(tx *keyspace.Tx, h *snapshot.Header) error {
		for _, args := range t.Scripts.Recreate() {
			h.Preamble = append(h.Preamble, args)
		}
		err := t.atInstant(tx)
		// The stream goes on in the database that the preamble leaves selected.
		h.Preamble = append(h.Preamble, [][]byte{[]byte("SELECT"), []byte(strconv.Itoa(t.style.StreamDB))})
		return err
	})
	return errors.Join(err, file.Close())
}

// atInstant gives the follower its place in the stream.
func (t *transfer) atInstant(tx *keyspace.Tx) error {
	tx.HoldAll()
	seen := tx.Seal()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := errors.Join(t.ctx.Err(), t.mayServe()); err != nil {
		return err
	}
	switch {
	case t.onlyFile:
	case t.link == nil:
		t.startRelay(tx)
	default:
		t.style.StreamDB = max(t.db, 0) // The primary's stream will not select it again.
	}
	if t.stage, t.next, t.mark = capturing, t.end, max(t.mark, seen); !t.silent {
		t.announcement = fmt.Sprintf("+FULLRESYNC %s %d\r\n", t.id, t.end)
	}
	return nil
}

func (t *transfer) writeFile(w io.Writer) error {
	switch {
	case t.asSnapshot:
		return t.copySnapshot(w)
	case !t.noKeys:
		return interop.Export(t.FS, t.file, w, t.style)
	}
	out := rdb.NewWriter(w, rdb.VersionFor(0, nil), nil, t.style)
	for i := 0; i < len(t.libraries) && !t.noFunctions; i++ {
		out.Library(t.libraries[i])
	}
	return out.Finish()
}

func (t *transfer) copySnapshot(w io.Writer) error {
	file, err := t.FS.Open(t.file)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(w, io.NewSectionReader(file, 0, math.MaxInt64), make([]byte, pullSize))
	return err
}

// Write hands p to the connection, and so goes at the replica's pace.
func (t *transfer) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, 2*pullSize) {
		if err := t.ctx.Err(); err != nil {
			return 0, err
		}
		t.parts <- part
		t.session.Nudge()
		select {
		case <-t.taken:
		case <-t.ctx.Done():
			return 0, t.ctx.Err()
		case <-time.After(t.Engine.Config().ReplTimeout):
			t.stop()
			return 0, errStalled
		}
	}
	return len(p), nil
}

// hum writes an empty line each second until it is stopped, which tells the
// other side of a full sync that this one is only busy.
func hum(w io.Writer) (stop func()) {
	stopped := make(chan struct{})
	var hummer sync.WaitGroup
	hummer.Go(func() {
		for err := error(nil); err == nil; {
			select {
			case <-stopped:
				return
			case <-time.After(time.Second):
				_, err = io.WriteString(w, "\n")
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		hummer.Wait()
	})
}
