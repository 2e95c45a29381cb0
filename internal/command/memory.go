package command

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

var memoryCommand = Command{
	Name: "MEMORY", Summary: "Look at the server's memory.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "USAGE", Syntax: "key [SAMPLES count]", Summary: "Return the bytes that a key and its value occupy.",
			Arity: -3, Keys: KeyAt(2, RO), Flags: ReadOnly, Run: runMemoryUsage,
		},
		{
			Name: "STATS", Summary: "Return figures about memory.",
			Arity: 2, Flags: Global | Undoable, Serve: serveMemoryStats,
		},
		{
			Name: "MALLOC-STATS", Summary: "Describe the arena and the Go heap.",
			Arity: 2, Flags: Undoable, Serve: serveMallocStats,
		},
		{
			Name: "DOCTOR", Summary: "Say whether memory is being wasted, and what to do.",
			Arity: 2, Flags: Undoable, Serve: serveMemoryDoctor,
		},
		{
			Name: "PURGE", Summary: "Give unused memory back to the system.",
			Arity: 2, Serve: serveMemoryPurge,
		},
	},
}

func runMemoryUsage(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	samples := int64(64)
	for rest := args[3:]; len(rest) > 0; rest = rest[2:] {
		if len(rest) < 2 || !is(rest[0], "samples") {
			return errSyntax
		}
		var err error
		if samples, err = parseInt(rest[1]); err != nil {
			return err
		}
		if samples < 0 {
			return errSyntax
		}
	}
	if r := tx.Peek(args[2]); r.Exists() {
		w.Int(tx.Footprint(r, int(samples)))
	} else {
		w.Null()
	}
	return nil
}

// memoryUse is where the memory is, in bytes.
type memoryUse struct {
	// used is the arena's blocks, active the pages that they lie in, and idle its other resident pages.
	used, active, idle int64
	peak, startup      int64
	goUsed, goHeld     int64
	resident           int64 // Zero where the system cannot tell.
	clients            clientCensus
}

func (s *Session) surveyMemory() (m memoryUse) {
	m.used, m.resident, m.startup = s.tx.Used(), process.ResidentBytes(), s.engine.facts.startupMemory
	m.peak, m.clients = s.engine.counters.peak(m.used), s.engine.clients.census()
	m.active, m.idle = arena.Pages()
	m.goUsed, m.goHeld = process.GoMemory()
	return m
}

func ratio(a, b int64) float64 { return float64(a) / float64(max(b, 1)) }

func reportMemory(s *Session, r *report) {
	m := s.surveyMemory()
	r.bytes("used_memory", m.used)
	if m.resident > 0 {
		r.bytes("used_memory_rss", m.resident)
		r.decimal("mem_fragmentation_ratio", ratio(m.resident, m.used))
		r.field("mem_fragmentation_bytes", m.resident-m.used)
		r.bytes("total_system_memory", process.SystemBytes())
	}
	r.bytes("used_memory_peak", m.peak)
	r.field("used_memory_peak_perc", fmt.Sprintf("%.2f%%", 100*ratio(m.used, m.peak)))
	r.field("used_memory_startup", m.startup)
	r.field("used_memory_dataset", m.used-m.startup)
	r.bytes("used_memory_order_indexes", s.engine.keyspace.OrderIndexBytes())
	indexed, indexBytes := s.tx.IndexSize()
	r.bytes("used_memory_prefix_index", int64(indexBytes))
	r.field("prefix_index_keys", indexed)
	r.bytes("used_memory_go", m.goUsed)
	r.bytes("maxmemory", s.config.MaxMemory)
	r.field("maxmemory_policy", s.config.MaxMemoryPolicy)
	r.field("mem_stranded", s.engine.keyspace.Stranded())
	r.field("active_defrag_running", map[bool]int{true: 1}[s.engine.keyspace.Compacting()])
	r.field("allocator_allocated", m.used)
	r.field("allocator_active", m.active)
	r.field("allocator_resident", m.active+m.idle)
	r.decimal("allocator_frag_ratio", ratio(m.active, m.used))
	r.field("allocator_frag_bytes", m.active-m.used)
	r.field("mem_clients_normal", m.clients.buffered)
	r.field("mem_not_counted_for_evict", 0) // All of used_memory counts.
	r.field("mem_allocator", "riffle")
	pending, freed := s.engine.keyspace.Discards()
	r.field("lazyfree_pending_objects", pending)
	r.field("lazyfreed_objects", freed)
	if report := s.engine.options.ReportScripts; report != nil {
		report(r.field)
	}
}

func serveMemoryStats(s *Session, _ resp.Args, w *resp.Writer) error {
	m, keys := s.surveyMemory(), int64(0)
	for db := range s.tx.Databases() {
		keys += int64(s.tx.Census(db).Keys)
	}
	stats := startDocMap(w)
	stats.field("peak.allocated").Int64(m.peak)
	stats.field("total.allocated").Int64(m.used)
	stats.field("startup.allocated").Int64(m.startup)
	stats.field("clients.normal").Int(m.clients.buffered)
	stats.field("keys.count").Int64(keys)
	stats.field("keys.bytes-per-key").Int64(min(keys, 1) * (m.used - m.startup) / max(keys, 1))
	stats.field("dataset.bytes").Int64(m.used - m.startup)
	stats.field("peak.percentage").Double(100 * ratio(m.used, m.peak))
	stats.field("allocator.allocated").Int64(m.used)
	stats.field("allocator.active").Int64(m.active)
	stats.field("allocator.resident").Int64(m.active + m.idle)
	stats.field("allocator-fragmentation.ratio").Double(ratio(m.active, m.used))
	stats.field("allocator-fragmentation.bytes").Int64(m.active - m.used)
	stats.field("go.allocated").Int64(m.goUsed)
	if m.resident > 0 {
		stats.field("fragmentation").Double(ratio(m.resident, m.used))
		stats.field("fragmentation.bytes").Int64(m.resident - m.used)
	}
	stats.end()
	return nil
}

func serveMallocStats(s *Session, _ resp.Args, w *resp.Writer) error {
	m := s.surveyMemory()
	w.Verbatim(fmt.Sprintf("Arena: %s in blocks, %s in pages that hold blocks, %s in idle pages.\n"+
		"Go: %s in objects and stacks, %s held from the system.\n",
		human(m.used), human(m.active), human(m.idle), human(m.goUsed), human(m.goHeld)))
	return nil
}

func serveMemoryDoctor(s *Session, _ resp.Args, w *resp.Writer) error {
	const worthSaying = 16 << 20
	m := s.surveyMemory()
	var text strings.Builder
	for _, finding := range []struct {
		size   int64
		advice string
	}{
		{m.active - m.used, "lies unused between live blocks. New keys of like sizes will fill it."},
		{m.idle + m.goHeld - m.goUsed, "is free, but still held by the process. MEMORY PURGE gives it back."},
		{int64(m.clients.buffered), "is in clients' buffers. CLIENT LIST shows whose, as qbuf, multi-mem and omem."},
	} {
		if finding.size > max(worthSaying, m.used/4) {
			fmt.Fprintf(&text, "%s %s\n", human(finding.size), finding.advice)
		}
	}
	if limit := s.config.MaxMemory; limit > 0 && m.used > limit/10*9 {
		fmt.Fprintf(&text, "The data takes %s, and maxmemory is %s.\n", human(m.used), human(limit))
	}
	if text.Len() == 0 {
		fmt.Fprintf(&text, "The data takes %s, and little is wasted.\n", human(m.used))
	}
	w.Verbatim(text.String())
	return nil
}

func serveMemoryPurge(s *Session, _ resp.Args, w *resp.Writer) error {
	s.tx.Yield()
	debug.FreeOSMemory()
	arena.Purge()
	w.OK()
	return nil
}
