package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var streamAddCommands = []Command{
	{
		Name: "XADD",
		Syntax: "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [IDMPAUTO pid|IDMP pid iid] " +
			"[MAXLEN|MINID [=|~] threshold [LIMIT count]] id field value [field value ...]",
		Summary: "Add an entry to a stream, and return its ID. An id of * takes one from the clock.",
		Arity:   -5, Keys: KeyAt(1, RW|Update), Flags: Write | DenyOOM | Fast, Run: runXAdd, Relay: relayXAdd,
	},
	{
		Name: "XTRIM", Syntax: "key MAXLEN|MINID [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]",
		Summary: "Delete the oldest entries of a stream, and count them.",
		Arity:   -4, Keys: KeyAt(1, RW|Delete), Flags: Write | Brief, Run: runXTrim, Relay: relayXTrim,
	},
}

var (
	errTwoStrategies  = errors.New("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	errMaxLenNegative = errors.New("ERR The MAXLEN argument must be >= 0.")
	errTrimLimit      = errors.New("ERR The LIMIT argument must be >= 0.")
	errLimitAlone     = errors.New("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	errLimitExact     = errors.New("ERR syntax error, LIMIT cannot be used without the special ~ option")
	errNoStrategy     = errors.New("ERR syntax error, XTRIM must be called with a trimming strategy")

	errAddZero      = errors.New("ERR The ID specified in XADD must be greater than 0-0")
	errAddBelowTop  = errors.New("ERR The ID specified in XADD is equal or smaller than the target stream top item")
	errAddExhausted = errors.New("ERR The stream has exhausted the last possible ID, unable to add more items")
	errAddTooLarge  = errors.New("ERR Elements are too large to be stored")
)

// trimOptions are those that XADD and XTRIM share.
type trimOptions struct {
	stream.Trim
	wanted, hasLimit, hasPolicy bool
}

// take parses the option at the start of args, and returns its length: 0 if it is none of these.
func (o *trimOptions) take(args resp.Args) (n int, err error) {
	switch hasOperand := len(args) > 1; {
	case hasOperand && (is(args[0], "maxlen") || is(args[0], "minid")):
		return o.takeStrategy(args)
	case hasOperand && is(args[0], "limit"):
		limit, err := parseUpTo(args[1], math.MaxInt64, errTrimLimit)
		o.Limit, o.hasLimit = int(limit), true
		return 2, err
	case !o.hasPolicy:
		if o.Policy, o.hasPolicy = parsePolicy(args[0]); o.hasPolicy {
			return 1, nil
		}
	}
	return 0, nil
}

func (o *trimOptions) takeStrategy(args resp.Args) (n int, err error) {
	if o.wanted {
		return 0, errTwoStrategies
	}
	n, o.wanted, o.ByID = 2, true, len(args[0]) == len("minid")
	if len(args) > 2 && (isByte(args[1], '~') || isByte(args[1], '=')) {
		n, o.Approximate = 3, args[1][0] == '~'
	}
	if o.ByID {
		o.MinID, err = parseID(args[n-1])
		return n, err
	}
	length, err := parseUpTo(args[n-1], math.MaxInt64, errMaxLenNegative)
	o.MaxLen = int(length)
	return n, err
}

// finish checks the options together, and bounds an approximate trim that has no LIMIT.
func (o *trimOptions) finish(tx *keyspace.Tx, required bool) error {
	const nodes, usual, most = 100, 10_000, 1_000_000
	switch nodeEntries := tx.Limits().StreamNodeEntries; {
	case o.Limit > 0 && !o.wanted:
		return errLimitAlone
	case required && !o.wanted:
		return errNoStrategy
	case o.hasLimit && !o.Approximate && tx.Replaying():
		o.Limit = 0 // Redis logs an approximate trim as an exact one, but leaves its LIMIT.
	case o.hasLimit && !o.Approximate:
		return errLimitExact
	case o.hasLimit || !o.Approximate:
	case nodeEntries == 0:
		o.Limit = usual
	default:
		o.Limit = nodes * min(nodeEntries, most/nodes)
	}
	return nil
}

// apply trims s, and returns how many entries went. What they are can depend on
// settings, so it logs an exact trim that has the same effect.
func (o *trimOptions) apply(tx *keyspace.Tx, s stream.Stream) int {
	if !o.Approximate && s.TrimWork(&o.Trim) > longStreamWork {
		tx.Yield()
	}
	deleted, upTo := s.Trim(&o.Trim)
	if deleted == 0 || !tx.Logging() {
		return deleted
	}
	tx.NextOutcome([]byte("XTRIM"), s.Key(), []byte(policyWords[o.Policy]))
	if least, ok := upTo.Next(); ok {
		tx.Outcome([]byte("MINID"), least.Append(nil))
	} else {
		tx.Outcome([]byte("MAXLEN"), []byte("0"))
	}
	return deleted
}

func runXTrim(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var o trimOptions
	for rest := args[2:]; len(rest) > 0; {
		n, err := o.take(rest)
		if err != nil {
			return err
		} else if n == 0 {
			return errSyntax
		}
		rest = rest[n:]
	}
	if err := o.finish(tx, true); err != nil {
		return err
	}
	s, err := tx.EditStream(args[1])
	if err == nil {
		w.Int(o.apply(tx, s))
	}
	return err
}

// An addition is what XADD was asked for.
type addition struct {
	trim       trimOptions
	receipt    receiptOptions
	noCreation bool
	// Of id only the halves that were given count.
	id            stream.ID
	hasMs, hasSeq bool
	pairs         resp.Args
}

func (a *addition) parse(tx *keyspace.Tx, args resp.Args) error {
	for len(args) > 0 && !isByte(args[0], '*') && !a.hasMs {
		n, err := a.take(args)
		if err != nil {
			return err
		}
		args = args[n:]
	}
	if a.hasMs && a.receipt.wanted() && !tx.Replaying() {
		return errReceiptWithID
	}
	if err := a.trim.finish(tx, false); err != nil {
		return err
	}
	if len(args) < 3 || len(args)%2 == 0 {
		return errArity("xadd")
	}
	if a.pairs = args[1:]; a.hasSeq && a.id.IsZero() {
		return errAddZero
	}
	return nil
}

// take parses the option at the start of args and returns its length, or else the ID.
func (a *addition) take(args resp.Args) (n int, err error) {
	if n, err = a.trim.take(args); n > 0 || err != nil {
		return n, err
	}
	if n, err = a.receipt.take(args); n > 0 || err != nil {
		return n, err
	}
	if is(args[0], "nomkstream") {
		a.noCreation = true
		return 1, nil
	}
	ms, seq, _, ok := splitID(args[0])
	if a.hasMs, a.hasSeq, a.id.Ms = true, !ok || !isByte(seq, '*'), ms; a.hasSeq {
		a.id, err = parseID(args[0])
	}
	return 0, err
}

// chooseID returns the ID for an entry that is to follow last.
func (a *addition) chooseID(tx *keyspace.Tx, last stream.ID) (stream.ID, error) {
	next, ok := last.Next()
	id := a.id
	switch {
	case !ok:
		return id, errAddExhausted
	case !a.hasMs:
		if id.Ms = uint64(tx.Now()); id.Ms <= last.Ms {
			id = next
		}
	case !a.hasSeq && id.Ms == next.Ms:
		id = next
	}
	if !last.Less(id) {
		return id, errAddBelowTop
	}
	return id, nil
}

func runXAdd(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var a addition
	if err := a.parse(tx, args[2:]); err != nil {
		return err
	}
	s, err := tx.EditStream(args[1])
	if err != nil || a.noCreation && !s.Exists() {
		w.Null()
		return err
	}
	var receipt []byte
	if a.receipt.wanted() {
		receipt = a.receipt.name(a.pairs)
		if id, found := s.Receipt(receipt, int64(tx.Now())); found && !a.hasMs {
			s.CountDuplicate()
			writeID(w, id)
			return nil
		}
	}
	id, err := a.add(tx, &s, w)
	if err != nil {
		return err
	}
	if receipt != nil {
		keepReceipt(tx, s, receipt, id)
	} else if s.HasReceipts() {
		s.ExpireReceipts(int64(tx.Now()))
	}
	if a.trim.wanted && a.trim.apply(tx, s) > 0 {
		tx.Notify(s.Object, "xadd")
		tx.Notify(s.Object, "xtrim")
	}
	return nil
}

// add adds the entry, replies with its ID, and logs it without the options.
func (a *addition) add(tx *keyspace.Tx, s *stream.Stream, w *resp.Writer) (stream.ID, error) {
	id, err := a.chooseID(tx, s.LastID())
	if err != nil {
		return id, err
	}
	size := 0
	for _, text := range a.pairs {
		size += len(text)
	}
	if size > stream.MaxEntrySize {
		return id, errAddTooLarge
	}
	isNew := !s.Exists()
	s.Create()
	s.Add(id, a.pairs, size)
	var room [41]byte
	text := id.Append(room[:0])
	if w.Bulk(text); tx.Logging() {
		tx.Outcome([]byte("XADD"), s.Key(), text)
		if tx.Outcome(a.pairs...); isNew {
			logWindow(tx, *s)
		}
	}
	return id, nil
}
