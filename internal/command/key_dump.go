package command

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/resp"
)

var dumpCommands = []Command{
	{
		Name: "DUMP", Syntax: "key",
		Summary: "Return a key's value in a serialized form that Redis and Valkey also restore.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: serveDump,
	},
	{
		Name: "RESTORE", Syntax: "key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
		Summary: "Create a key from what DUMP returned.",
		Arity:   -4, Keys: KeyAt(1, OW|Update), Flags: Write | DenyOOM, Categories: AtDangerous, Run: runRestore,
		Events: arrivalEvents("", "restore"), Relay: relayRestore,
	},
	migrateCommand,
}

var (
	errBusyKey    = errors.New("BUSYKEY Target key name already exists.")
	errRestoreTTL = errors.New("ERR Invalid TTL value, must be >= 0")
	errIdleTime   = errors.New("ERR Invalid IDLETIME value, must be >= 0")
	errFrequency  = errors.New("ERR Invalid FREQ value, must be >= 0 and <= 255")
	errFooter     = errors.New("ERR DUMP payload version or checksum are wrong")
	errBadData    = errors.New("ERR Bad data format")
)

// longPayload is the number of bytes that take about a millisecond to restore.
const longPayload = 128 << 10

// RDBStyle returns how the settings say to write Redis's formats.
func RDBStyle(cfg *config.Config) rdb.Style {
	return rdb.Style{Compress: cfg.RDBCompression, ForValkey: cfg.RDBDialect == "valkey"}
}

func serveDump(s *Session, args resp.Args, w *resp.Writer) error {
	o, err := s.tx.ReadAlone(args[1], object.None, !s.nested)
	if err != nil || !o.Exists() {
		w.Null()
		return err
	}
	const longValue, worthAsking = 1 << 20, 8 << 20
	room := dumpRoom(s.tx, o)
	if room > longValue {
		s.tx.Yield()
	}
	if room > worthAsking && !w.Grow(room) {
		return ErrReplyMemory
	}
	mark := w.Len()
	w.Buf = rdb.AppendDump(w.Buf, o, RDBStyle(s.config))
	size := w.Len() - mark
	w.Insert(mark, func() { w.Buf = append(strconv.AppendInt(append(w.Buf, '$'), int64(size), 10), "\r\n"...) })
	w.Buf = append(w.Buf, "\r\n"...)
	return nil
}

// dumpRoom is about the most that the payload of o takes, if it does not compress.
func dumpRoom(tx *keyspace.Tx, o *object.Object) int {
	const samples, framing = 16, 64
	size := tx.Footprint(o.Record(), samples)
	return size + size/16 + framing
}

type restoreOptions struct {
	replace, absolute bool
	// idle is in seconds. As in Redis, the one that the eviction policy does not keep is ignored.
	idle, frequency       int64
	hasIdle, hasFrequency bool
}

func parseRestoreOptions(args resp.Args) (o restoreOptions, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		switch hasOperand := i+1 < len(args); {
		case is(args[i], "replace"):
			o.replace = true
		case is(args[i], "absttl"):
			o.absolute = true
		case is(args[i], "idletime") && hasOperand && !o.hasFrequency:
			i++
			o.idle, err = parseUpTo(args[i], math.MaxInt64, errIdleTime)
			o.hasIdle = true
		case is(args[i], "freq") && hasOperand && !o.hasIdle:
			i++
			o.frequency, err = parseUpTo(args[i], math.MaxUint8, errFrequency)
			o.hasFrequency = true
		default:
			err = errSyntax
		}
	}
	return o, err
}

func runRestore(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	key, payload := args[1], args[3]
	options, err := parseRestoreOptions(args[4:])
	if err != nil {
		return err
	}
	if !options.replace && tx.Peek(key).Exists() {
		return errBusyKey
	}
	ttl, err := parseUpTo(args[2], math.MaxInt64, errRestoreTTL)
	if err != nil {
		return err
	}
	if len(payload) > longPayload {
		tx.Yield()
	}
	o, err := rdb.ParseDump(payload, tx.Scratch)
	if err != nil {
		return restoreError(key, err)
	}
	if err := afford(tx, 0); err != nil { // Only now is its size known.
		return err
	}
	deadline := object.Deadline(ttl)
	if ttl != 0 && !options.absolute {
		if deadline += tx.Now(); deadline < 0 {
			return errExpireTime("restore")
		}
	}
	w.OK()
	if tx.DropExpiredFields(o); !o.Exists() || ttl != 0 && deadline <= tx.Now() {
		tx.Delete(key)
		return nil
	}
	if tx.Store(key, o, deadline); options.hasIdle {
		tx.SetIdleSeconds(tx.Peek(key), options.idle)
	} else if options.hasFrequency {
		tx.SetFrequency(tx.Peek(key), uint8(options.frequency))
	}
	return nil
}

func restoreError(key []byte, err error) error {
	switch {
	case errors.Is(err, rdb.ErrFooter):
		return errFooter
	case errors.Is(err, arena.ErrNoMemory):
		return errNoMemory
	case errors.Is(err, rdb.ErrUnsupported):
		return fmt.Errorf("%w: key %.100q: %w", errBadData, key, err)
	}
	return errBadData
}
