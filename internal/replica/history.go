package replica

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

// A history says which stream the data is the outcome of. The Host's mutex guards it.
type history struct {
	id string
	// Up to offset forkedAt, the stream is also the one that had formerID.
	formerID string
	forkedAt int64
	// kept means that the data is what the stream gives up to the backlog's end,
	// and relaying that this server's own writes make the stream.
	kept, relaying bool
	backlog
	// db is the database that the stream has selected, or noDB.
	db int
	// written is the end of the last write, and asked where replicas were last asked to acknowledge.
	written, asked int64
}

const (
	idLength = 40
	noDB     = -1
)

func newID() string {
	var id [idLength / 2]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// forget leaves a history that no other server shares. Offsets go on rising.
func (h *history) forget() {
	h.resume(newID(), h.end, noDB)
	h.kept = false
}

// resume joins a stream at an offset.
func (h *history) resume(id string, offset int64, db int) {
	*h = history{id: id, kept: true, backlog: backlog{start: offset, end: offset}, db: db}
}

// fork gives the stream a new ID from here on.
func (h *history) fork(id string) { h.id, h.formerID, h.forkedAt = id, h.id, h.end }

// reaches reports whether a replica that is at an offset of a stream can go on from there.
func (h *history) reaches(id string, offset int64) bool {
	return h.kept && (id == h.id || id == h.formerID && id != "" && offset <= h.forkedAt) && h.has(offset)
}

// startRelay has the server's writes make the stream. It needs the turn, every shard and the mutex.
func (h *Host) startRelay(tx *keyspace.Tx) {
	if !h.kept {
		h.forget() // Its ID may have gone out with a backup, and writes have followed unseen.
	}
	if h.Renderer == (command.Renderer{}) {
		h.Renderer = h.Engine.NewRenderer()
	}
	if !h.relaying {
		h.written = h.end // WAIT must cover what a promoted replica had applied.
	}
	h.kept, h.relaying, h.db, h.accompanied = true, true, noDB, time.Now()
	tx.StartRelay(h)
}

var (
	multiCommand = resp.AppendRequest(nil, []byte("MULTI"))
	execCommand  = resp.AppendRequest(nil, []byte("EXEC"))
)

// Append implements [keyspace.Relay].
func (h *Host) Append(r *keyspace.Relayed, mark uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.relaying {
		return
	}
	if h.mark = max(h.mark, mark); h.db != r.FirstDB {
		var room [48]byte
		h.write(keyspace.AppendSelect(room[:0], r.FirstDB))
	}
	if r.Count == 1 {
		h.write(r.Text)
	} else {
		h.write(multiCommand)
		h.write(r.Text)
		h.write(execCommand)
	}
	h.db, h.written = r.LastDB, h.end
}

// write adds to the stream. It needs the mutex.
func (h *Host) write(p []byte) {
	if h.append(p) {
		h.trim()
	}
	for _, f := range h.followers {
		if f.streams() {
			f.session.Nudge()
		}
	}
}

// trim drops the replicas that are too far behind, and then the bytes that
// nobody needs. It needs the mutex.
func (h *Host) trim() {
	cfg := h.Engine.Config()
	needed := h.end - cfg.ReplBacklogSize
	for _, f := range slices.Backward(h.followers) {
		if limit := cfg.OutputLimits.Replica.Hard; limit > 0 && f.behind() > max(limit, cfg.ReplBacklogSize) {
			f.overflow()
		} else {
			needed = min(needed, h.end-f.behind())
		}
	}
	h.dropBefore(needed)
}

// A replica journals its place in the stream with each batch, and snapshots hold
// it too. So it can go on from there after a restart, and even after a crash.

// placeOption makes REPLCONF set the place, in a replay only.
const placeOption = "place"

// place returns the command that restores the given place in the stream.
func place(id string, offset int64, db int) resp.Args {
	return resp.Args{[]byte("REPLCONF"), []byte(placeOption), []byte(id), strconv.AppendInt(nil, offset, 10), []byte(strconv.Itoa(db))}
}

// disown ends the stream, for good. It needs the turn.
func (h *Host) disown(tx *keyspace.Tx) {
	h.Reset()
	leavePlace(tx)
}

func leavePlace(tx *keyspace.Tx) { tx.Remark([]byte("REPLCONF"), []byte(placeOption)) }

// Recreate returns the commands that give a replica its place again. The caller must hold the turn.
func (h *Host) Recreate() []resp.Args {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.kept || h.relaying {
		return nil
	}
	return []resp.Args{place(h.id, h.end, h.db)}
}

// replaySalvaged voids the places in files from which a repair has taken data.
func (h *Host) replaySalvaged() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.salvaged = true
	h.forget()
}

var errBadPlace = errors.New("ERR malformed place in the replication stream")

func (h *Host) replayPlace(args resp.Args) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(args) == 0 || h.salvaged {
		h.forget()
		return nil
	} else if len(args) != 3 {
		return errBadPlace
	}
	offset, isOffset := number.ParseInt(args[1])
	db, isDB := number.ParseInt(args[2])
	if !isOffset || offset < 0 || !isDB || db < noDB || db > math.MaxInt32 {
		return errBadPlace
	}
	h.resume(string(args[0]), offset, int(db))
	return nil
}
