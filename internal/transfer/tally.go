package transfer

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/rdb"
)

// An outcome is what became of a key or library.
type outcome uint8

const (
	// unconfirmed is the outcome until the server has answered.
	unconfirmed outcome = iota
	imported
	existing
	failed
)

// A tally keeps the account of an import.
type tally struct {
	*progress.Console
	byLine    bool // Places are lines, rather than offsets.
	maxErrors int

	// The reader counts these.
	expired, unselected census

	mu               sync.Mutex
	outcomes         [failed]census
	failures         int
	firstUnconfirmed int64

	cause atomic.Pointer[error]
}

// stop asks the reader to go no further.
func (t *tally) stop(cause error) { t.cause.CompareAndSwap(nil, &cause) }

func (t *tally) stopped() error {
	if cause := t.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

var errTooMany = errors.New("too many errors (--max-errors)")

func (t *tally) record(kind rdb.ItemKind, ops ...op) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range ops {
		o := &ops[i]
		if o.outcome == failed {
			t.fail(o)
			continue
		}
		if o.outcome == unconfirmed && t.outcomes[unconfirmed] == (census{}) {
			t.firstUnconfirmed = o.place
		}
		t.outcomes[o.outcome].count(kind)
	}
}

func (t *tally) fail(o *op) {
	if t.failures++; t.failures == t.maxErrors {
		t.stop(errTooMany)
	}
	if t.failures > t.maxErrors && t.maxErrors > 0 {
		return
	}
	cause := o.err.Error()
	if client.Code(o.err) != "" && strings.Contains(cause, "payload version") {
		cause = "the server is too old for this value, or lacks a feature that it uses"
	}
	if o.key == nil {
		t.Note("%s: %s", t.name(o.place), cause)
	} else {
		t.Note("%s: key %.200q: %s", t.name(o.place), o.key, cause)
	}
}

func (t *tally) name(place int64) string {
	if t.byLine {
		return fmt.Sprint("line ", place)
	}
	return fmt.Sprint("offset ", place)
}

// report says what was and was not imported, given why reading ended early.
func (t *tally) report(early error) error {
	t.Note("Imported %v.", t.outcomes[imported])
	for _, left := range []struct {
		census
		reason string
	}{
		{t.outcomes[existing], "already there (--replace overwrites)"},
		{t.expired, "expired"},
		{t.unselected, "not selected"},
	} {
		if left.census != (census{}) {
			t.Note("Left out %v: %s.", left.census, left.reason)
		}
	}
	if doubtful := t.outcomes[unconfirmed]; doubtful != (census{}) {
		t.Note("The server has not confirmed %v, from %s on.", doubtful, t.name(t.firstUnconfirmed))
		if early == nil {
			return t.stopped()
		}
	}
	if t.failures == 0 {
		return early
	}
	failures := counted(t.failures, "line or key was", "lines or keys were") + " not imported because of errors"
	if early == nil {
		return errors.New(failures)
	}
	t.Note("%s.", failures)
	return early
}
