package command

import (
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// A Worker is the scratch space of a goroutine that serves sessions.
type Worker struct {
	engine *Engine
	tx     *keyspace.Tx
	// session is the one being served.
	session   *Session
	window    []request
	args      resp.Args   // The arguments of the window's requests.
	reply     resp.Writer // To a blocked client.
	publisher publisher
	tally     tally
	meter     meter
	// unready means that the data is loading, or else stale and not to be served.
	unready, loading bool
	// view is the cluster's as last seen, and servesAll is worked out from it.
	view      *topology.View
	servesAll bool
	// anticipated counts the sessions since the last Prefetch.
	anticipated int
}

// NewWorker returns a worker that calls yield, from within [Session.Process],
// before a command does something that may take long.
func (e *Engine) NewWorker(yield func()) *Worker {
	wk := &Worker{engine: e, meter: newMeter(e.ledger), publisher: publisher{hub: &e.channels}}
	wk.tx = e.keyspace.NewTx(func() {
		wk.session.lastActive.Store(working)
		yield()
	})
	return wk
}

// Refresh takes up the present time. Call it between receiving bytes and
// processing them; once is enough for all that were received together.
func (wk *Worker) Refresh() {
	// In this order, the transaction has the secret of the data if that has loaded.
	wk.loading = wk.engine.options.Storage.Loading() || wk.engine.Replacing()
	wk.unready = wk.loading || wk.engine.refusesStaleData()
	wk.tx.Refresh()
}

// Anticipate notes the keys of the first request in the input of s, which is
// about to be processed. Prefetch then fetches those of all such sessions at
// once, so that clients who do not pipeline share the wait for memory too.
func (wk *Worker) Anticipate(s *Session, in []byte) {
	const loneRequest = 256
	if len(in) == 0 || len(in) > loneRequest || in[0] != '*' {
		return
	}
	if wk.anticipated == 0 {
		wk.args = wk.args[:0]
		wk.tx.Forget(0)
		wk.tx.Select(s.db)
	}
	wk.anticipated++
	first, parser := len(wk.args), resp.Parser{MaxBulk: loneRequest}
	// Process will meet any error again.
	if wk.args, _, _ = parser.Parse(in, wk.args); len(wk.args) > first {
		if c, ok := wk.engine.table.Resolve(wk.args[first:]); ok {
			(&request{command: c, args: wk.args[first:]}).expect(wk.tx)
		}
	}
}

// Prefetch starts loading the keys that were anticipated.
func (wk *Worker) Prefetch() {
	wk.tx.Prefetch()
	wk.anticipated = 0
}

// CountSent notes bytes that were sent to s.
func (wk *Worker) CountSent(s *Session, n int) {
	wk.tally[bytesOut] += int64(n)
	s.sent.Add(int64(n))
	s.noteActivity(wk)
}

// Publish adds what the worker has counted to the server's totals.
func (wk *Worker) Publish() {
	wk.tx.Publish()
	wk.engine.counters.add(&wk.tally)
	wk.meter.publish()
}

// Trim publishes, and gives up the memory that the worker keeps for reuse. A
// worker must be trimmed before it is dropped.
func (wk *Worker) Trim() {
	wk.Publish()
	wk.tx.Trim()
	wk.session, wk.window, wk.args = nil, nil, nil
	wk.reply, wk.publisher = resp.Writer{}, publisher{hub: wk.publisher.hub}
}
