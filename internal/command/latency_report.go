package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/resp"
)

// extremes returns the shortest and longest of the remembered spikes, and their mean.
func (h spikeHistory) extremes() (low, high, mean int64) {
	low = h.longest
	for _, s := range h.spikes {
		low, high, mean = min(low, s.millis), max(high, s.millis), mean+s.millis
	}
	return low, high, mean / int64(len(h.spikes))
}

func serveLatencyGraph(s *Session, args resp.Args, w *resp.Writer) error {
	const width = 50
	h, found := s.engine.spikes.read()[string(args[2])]
	if !found {
		return fmt.Errorf("ERR No samples available for event '%s'", quotableWhole(args[2]))
	}
	low, high, _ := h.extremes()
	now := s.engine.options.Clock().Unix()
	var text strings.Builder
	fmt.Fprintf(&text, "%s - high %d ms, low %d ms (all time high %d ms)\n", args[2], high, low, h.longest)
	for _, spike := range h.spikes {
		age, bar := time.Duration(now-spike.second)*time.Second, strings.Repeat("#", int(max(width*spike.millis/high, 1)))
		fmt.Fprintf(&text, "%10s ago  %s %d ms\n", age, bar, spike.millis)
	}
	w.Verbatim(text.String())
	return nil
}

var latencyAdvice = map[string]string{
	"command": "SLOWLOG GET names the commands. Page through large values with SCAN, KEYPAGE, HPAGE, SPAGE or ZPAGE.",
	"fast-command": "These commands do little work, so either their values are huge, " +
		"or the system held the process up: look for swapping and for a CPU limit.",
	"expire-cycle": "Many keys expired together. They are deleted beside the event loops, " +
		"but on a busy machine that takes processor time from clients.",
}

func serveLatencyDoctor(s *Session, _ resp.Args, w *resp.Writer) error {
	events := s.engine.spikes.read()
	var text strings.Builder
	for _, event := range slices.Sorted(maps.Keys(events)) {
		h := events[event]
		_, _, mean := h.extremes()
		fmt.Fprintf(&text, "%s: %d spikes, of %d ms on average. The longest ever took %d ms.\n%s\n\n",
			event, len(h.spikes), mean, h.longest, latencyAdvice[event])
	}
	if threshold := s.config.LatencyMonitorThreshold; threshold == 0 {
		text.WriteString("The latency monitor is off. CONFIG SET latency-monitor-threshold <milliseconds> turns it on.\n")
	} else if len(events) == 0 {
		fmt.Fprintf(&text, "Nothing has taken %v or longer.\n", threshold)
	}
	w.Verbatim(text.String())
	return nil
}
