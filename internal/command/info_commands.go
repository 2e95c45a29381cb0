package command

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func reportCommands(s *Session, r *report) {
	for _, c := range s.engine.table.declared {
		if a := s.engine.ledger.accountOf(c); a.calls+a.rejected+a.failed > 0 {
			r.field("cmdstat_"+c.fullName, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				a.calls, a.spent.Microseconds(), micros(a.spent)/float64(max(a.calls, 1)), a.rejected, a.failed))
		}
	}
}

// fieldSafe keeps a script's own error code from passing for the syntax of INFO.
var fieldSafe = strings.NewReplacer("#", "_", ":", "_", "\r", "_", "\n", "_")

func reportErrors(s *Session, r *report) {
	counts := s.engine.ledger.errorCounts()
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		r.field("errorstat_"+fieldSafe.Replace(code), fmt.Sprintf("count=%d", counts[code]))
	}
}

func reportLatencies(s *Session, r *report) {
	if !s.config.LatencyTracking || len(s.config.LatencyPercentiles) == 0 {
		return
	}
	for _, c := range s.engine.table.declared {
		h := s.engine.ledger.accountOf(c).latencies
		if h == nil {
			continue
		}
		var parts []string
		for _, name := range s.config.LatencyPercentiles {
			p, _ := strconv.ParseFloat(name, 64) // The setting's kind has checked it.
			parts = append(parts, fmt.Sprintf("p%s=%.3f", name, micros(h.Percentile(p))))
		}
		r.field("latency_percentiles_usec_"+c.fullName, strings.Join(parts, ","))
	}
}

func reportSlowlog(s *Session, r *report) {
	_, totals := s.engine.slowlog.read()
	r.field("slowlog_commands_count", totals.count)
	r.decimal("slowlog_commands_time_ms_max", micros(totals.longest)/1000)
	r.decimal("slowlog_commands_time_ms_sum", micros(totals.spent)/1000)
}
