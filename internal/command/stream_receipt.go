package command

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var streamReceiptCommands = []Command{
	{
		Name: "XCFGSET", Syntax: "key [IDMP-DURATION seconds] [IDMP-MAXSIZE size]",
		Summary: "Set for how long, and for how many messages of each producer, XADD IDMP notices repeats.",
		Arity:   -2, Keys: KeyAt(1, RW|Update), Flags: Write | Fast, Run: runXCfgSet, Events: noEvent,
	},
	{
		Name: "XIDMPRECORD", Syntax: "key pid iid id", Summary: "Treat an entry as if XADD IDMP had added it.",
		Arity: 5, Keys: KeyAt(1, RW|Update), Flags: Write | DenyOOM | Fast, Run: runXIdmpRecord, Events: noEvent,
	},
}

var (
	errTwoReceipts     = errors.New("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	errReceiptWithID   = errors.New("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
	errIdmpAutoUnnamed = errors.New("ERR syntax error, IDMPAUTO requires a non-empty producer ID")
	errIdmpUnnamed     = errors.New("ERR syntax error, IDMP requires a non-empty producer ID")
	errIdmpNoToken     = errors.New("ERR syntax error, IDMP requires a non-empty idempotent ID")

	errNoProducer      = errors.New("ERR producer ID must be non-empty")
	errNoToken         = errors.New("ERR idempotent ID must be non-empty")
	errNoMessage       = errors.New("ERR No such message in stream")
	errReceiptConflict = errors.New("ERR IID already exists for this producer with a different stream ID")
	errNoWindow        = errors.New("ERR At least one parameter must be specified")
)

// receiptOptions are XADD's IDMP or, without a token, its IDMPAUTO.
type receiptOptions struct{ producer, token []byte }

func (o *receiptOptions) wanted() bool { return len(o.producer) > 0 }

// take parses the option at the start of args, and returns its length: 0 if it is neither.
func (o *receiptOptions) take(args resp.Args) (n int, err error) {
	auto := len(args) > 1 && is(args[0], "idmpauto")
	switch {
	case !auto && (len(args) < 3 || !is(args[0], "idmp")):
		return 0, nil
	case o.wanted():
		return 0, errTwoReceipts
	case auto && len(args[1]) == 0:
		return 0, errIdmpAutoUnnamed
	case auto:
		o.producer = args[1]
		return 2, nil
	case len(args[1]) == 0:
		return 0, errIdmpUnnamed
	case len(args[2]) == 0:
		return 0, errIdmpNoToken
	}
	o.producer, o.token = args[1], args[2]
	return 3, nil
}

func (o *receiptOptions) name(pairs resp.Args) []byte {
	if o.token != nil {
		return stream.AppendReceiptName(nil, o.producer, o.token)
	}
	return appendContentToken(stream.AppendReceiptName(nil, o.producer, nil), pairs)
}

// appendContentToken appends a hash of fields and values that ignores their order.
func appendContentToken(b []byte, pairs resp.Args) []byte {
	var sum xxh3.Uint128
	for i := 0; i < len(pairs); i += 2 {
		h := xxh3.Hash128Seed(pairs[i+1], xxh3.Hash(pairs[i]))
		sum.Hi, sum.Lo = sum.Hi+h.Hi, sum.Lo+h.Lo
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, sum.Lo), sum.Hi)
}

// keepReceipt keeps and logs a receipt.
func keepReceipt(tx *keyspace.Tx, s stream.Stream, name []byte, id stream.ID) {
	if !s.HasReceipts() {
		logWindow(tx, s)
	}
	s.ExpireReceipts(int64(tx.Now()))
	if s.KeepReceipt(name, id); tx.Logging() {
		producer, token := stream.SplitReceiptName(name)
		tx.NextOutcome([]byte("XIDMPRECORD"), s.Key(), producer, token, id.Append(nil))
	}
}

// logWindow logs the whole of a stream's window. A new stream takes that from
// settings, which may be others by the time of a replay.
func logWindow(tx *keyspace.Tx, s stream.Stream) {
	w := s.State().Window
	tx.NextOutcome([]byte("XCFGSET"), s.Key(),
		[]byte("IDMP-DURATION"), strconv.AppendInt(nil, w.Seconds, 10), []byte("IDMP-MAXSIZE"), strconv.AppendInt(nil, w.Size, 10))
}

func runXIdmpRecord(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	id, err := parseID(args[4])
	switch {
	case err != nil:
		return err
	case len(args[2]) == 0:
		return errNoProducer
	case len(args[3]) == 0:
		return errNoToken
	}
	s, err := editExisting(tx, args[1])
	if err != nil {
		return err
	}
	name := stream.AppendReceiptName(nil, args[2], args[3])
	switch known, found := s.Receipt(name, int64(tx.Now())); {
	case !s.Has(id):
		return errNoMessage
	case !found, known != id && tx.Replaying(): // A primary forgets receipts by its own clock and settings.
		keepReceipt(tx, s, name, id)
	case known != id:
		return errReceiptConflict
	}
	w.OK()
	return nil
}

func runXCfgSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := editExisting(tx, args[1])
	var given stream.Window
	for rest := args[2:]; len(rest) > 0 && err == nil; rest = rest[2:] {
		switch {
		case len(rest) > 1 && is(rest[0], "idmp-duration"):
			err = parseWindowField(&given.Seconds, rest[1], "IDMP-DURATION", stream.MaxWindowSeconds, "seconds")
		case len(rest) > 1 && is(rest[0], "idmp-maxsize"):
			err = parseWindowField(&given.Size, rest[1], "IDMP-MAXSIZE", stream.MaxWindowSize, "entries")
		default:
			return errSyntax
		}
	}
	if err != nil {
		return err
	} else if len(args) == 2 {
		return errNoWindow
	}
	old := s.State().Window
	s.SetWindow(stream.Window{Seconds: cmp.Or(given.Seconds, old.Seconds), Size: cmp.Or(given.Size, old.Size)})
	logWindow(tx, s)
	w.OK()
	return nil
}

func parseWindowField(field *int64, arg []byte, name string, most int64, unit string) (err error) {
	if *field != 0 {
		return fmt.Errorf("ERR %s specified multiple times", name)
	}
	if *field, err = parseInt(arg); err == nil && (*field < 1 || *field > most) {
		return fmt.Errorf("ERR %s must be between 1 and %d %s", name, most, unit)
	}
	return err
}
