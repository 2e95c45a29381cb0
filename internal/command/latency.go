package command

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/histogram"
	"github.com/riffledb/riffle/internal/resp"
)

var latencyCommand = Command{
	Name: "LATENCY", Summary: "Look at how long things have taken.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "HISTOGRAM", Syntax: "[command [command ...]]", Summary: "Return how the calls of commands are spread over durations.",
			Arity: -2, Flags: administrative | Undoable, Serve: serveLatencyHistogram,
		},
		{
			Name: "LATEST", Summary: "Return each event's latest and longest spike.",
			Arity: 2, Flags: administrative | Undoable, Serve: serveLatencyLatest,
		},
		{
			Name: "HISTORY", Syntax: "event", Summary: "Return an event's spikes, as times and milliseconds.",
			Arity: 3, Flags: administrative | Undoable, Serve: serveLatencyHistory,
		},
		{
			Name: "GRAPH", Syntax: "event", Summary: "Draw an event's spikes.",
			Arity: 3, Flags: administrative | Undoable, Serve: serveLatencyGraph,
		},
		{
			Name: "DOCTOR", Summary: "Describe the spikes in words.",
			Arity: 2, Flags: administrative | Undoable, Serve: serveLatencyDoctor,
		},
		{
			Name: "RESET", Syntax: "[event [event ...]]", Summary: "Forget the spikes of some events, or of all.",
			Arity: -2, Flags: administrative, Serve: serveLatencyReset,
		},
	},
}

// keptSpikes is how many an event remembers. Each is the longest of its second.
const keptSpikes = 160

// A spike is something that took latency-monitor-threshold or longer.
type spike struct{ second, millis int64 }

type spikeHistory struct {
	spikes  []spike // Oldest first, and never empty.
	longest int64   // Of all that there have been.
}

// A spikeLog is the spikes of each kind of event.
type spikeLog struct {
	mu     sync.Mutex
	events map[string]spikeHistory
}

func isSpike(cfg *config.Config, took time.Duration) bool {
	return 0 < cfg.LatencyMonitorThreshold && cfg.LatencyMonitorThreshold <= took
}

// NoteLatency tells the latency monitor how long an event took.
func (e *Engine) NoteLatency(event string, took time.Duration) {
	if isSpike(e.Config(), took) {
		e.spikes.add(event, spike{e.options.Clock().Unix(), took.Milliseconds()})
	}
}

func (l *spikeLog) add(event string, s spike) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.events == nil {
		l.events = map[string]spikeHistory{}
	}
	h := l.events[event]
	earlier := h.spikes[max(len(h.spikes)-keptSpikes+1, 0):]
	if last := len(h.spikes) - 1; last >= 0 && h.spikes[last].second == s.second {
		earlier, s.millis = h.spikes[:last], max(s.millis, h.spikes[last].millis)
	}
	// A fresh slice, since readers keep the old one.
	l.events[event] = spikeHistory{append(slices.Clip(earlier), s), max(h.longest, s.millis)}
}

func (l *spikeLog) read() map[string]spikeHistory {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.events)
}

func serveLatencyLatest(s *Session, _ resp.Args, w *resp.Writer) error {
	events := s.engine.spikes.read()
	w.Array(len(events))
	for _, event := range slices.Sorted(maps.Keys(events)) {
		h := events[event]
		latest := h.spikes[len(h.spikes)-1]
		w.Array(4)
		w.BulkString(event)
		w.Int64(latest.second)
		w.Int64(latest.millis)
		w.Int64(h.longest)
	}
	return nil
}

func serveLatencyHistory(s *Session, args resp.Args, w *resp.Writer) error {
	spikes := s.engine.spikes.read()[string(args[2])].spikes
	w.Array(len(spikes))
	for _, spike := range spikes {
		w.Array(2)
		w.Int64(spike.second)
		w.Int64(spike.millis)
	}
	return nil
}

func serveLatencyReset(s *Session, args resp.Args, w *resp.Writer) error {
	l := &s.engine.spikes
	l.mu.Lock()
	defer l.mu.Unlock()
	before := len(l.events)
	if len(args) == 2 {
		clear(l.events)
	}
	for _, event := range args[2:] {
		delete(l.events, string(event))
	}
	w.Int(before - len(l.events))
	return nil
}

func serveLatencyHistogram(s *Session, args resp.Args, w *resp.Writer) error {
	s.worker.Publish()
	m, written := startDocMap(w), map[*Command]bool{}
	for _, c := range withSubcommands(s.engine.table.lookUp(args[2:])) {
		if h := s.engine.ledger.accountOf(c).latencies; h != nil && !written[c] {
			writeHistogram(m.field(c.fullName), h)
			written[c] = true
		}
	}
	m.end()
	return nil
}

// writeHistogram counts the calls below each power of two, where that count rises.
func writeHistogram(w *resp.Writer, h *histogram.Histogram) {
	w.Map(2)
	w.BulkString("calls")
	w.Int64(h.Total())
	w.BulkString("histogram_usec")
	mark, size := w.Len(), 0
	for limit, counted := 1024*time.Nanosecond, int64(0); counted < h.Total(); limit *= 2 {
		if below := h.Below(limit); below > counted {
			w.Int64(limit.Microseconds())
			w.Int64(below)
			counted, size = below, size+1
		}
	}
	w.Insert(mark, func() { w.Map(size) })
}
