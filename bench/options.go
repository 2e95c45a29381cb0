//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	// minItems is the smallest data set on which every row makes sense.
	minItems = 1000
	// maxDataBytes bounds a data set, which every server and the prebuilt
	// requests each hold once.
	maxDataBytes = 2 << 30
)

type options struct {
	servers []string
	rows    *regexp.Regexp
	extras  bool
	sweep   bool
	list    bool
	chart   string
	profile string

	rounds      int
	roundLength time.Duration
	hold        time.Duration
	// minTape is how many picks a tape has even if there are few items. A
	// short one would teach the branch predictor their order.
	minTape int

	items       int
	valueSize   int
	keyShape    string
	connections int
	resp3       bool
	tls         bool
	multi       bool
	hotKey      bool
	missPercent int
}

func parseOptions(args []string) (*options, error) {
	o := &options{rows: regexp.MustCompile(""), minTape: 100_000}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "Usage: go run ./bench [flags] [subject binary] [peer binary ...]")
		flags.PrintDefaults()
	}
	flags.Func("rows", "run the rows whose group/name matches this `regexp`", func(s string) (err error) {
		o.rows, err = regexp.Compile(s)
		return err
	})
	flags.BoolVar(&o.extras, "extras", false, "include the Extra, Stress and Cluster groups, which naming them in -rows selects too")
	flags.BoolFunc("sweep", "time every data command at three sizes, in place of the usual rows; sets -rounds and -length, so give those after it", func(string) error {
		o.sweep, o.rounds, o.roundLength = true, 3, 3*time.Millisecond
		return nil
	})
	flags.BoolVar(&o.list, "list", false, "print the selected rows instead of running them")
	flags.StringVar(&o.chart, "chart", "", "also draw the ratios of the main groups in this SVG `file`")
	flags.IntVar(&o.rounds, "rounds", 5, "rounds per row and server, after one to warm up; at most 3 in the Stress group")
	flags.DurationVar(&o.roundLength, "length", 200*time.Millisecond, "length of a round")
	flags.DurationVar(&o.hold, "hold", 0, "keep the subject alone under one row's load this long, and print its pid for a profiler")
	flags.StringVar(&o.profile, "profile", "", "with -hold, write one CPU profile of Riffle under all the rows to this `file`")
	flags.IntVar(&o.items, "items", 1_000_000, "keys, fields or members in each data set")
	flags.IntVar(&o.valueSize, "value", 32, "bytes in a value")
	flags.StringVar(&o.keyShape, "keys", "short", "key shape: short (16 bytes), uuid or long-prefix")
	flags.IntVar(&o.connections, "connections", 50, "connections, in rows that do not name their own number")
	flags.BoolVar(&o.resp3, "resp3", false, "speak RESP3")
	flags.BoolVar(&o.tls, "tls", false, "send the load over TLS")
	flags.BoolVar(&o.multi, "multi", false, "wrap each pipeline in MULTI and EXEC (scans stay plain)")
	flags.BoolVar(&o.hotKey, "hot", false, "aim at one item, in rows that do not fill or drain the data set")
	flags.IntVar(&o.missPercent, "misses", 0, "`percent` of lookups that ask for a missing item")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	o.servers = flags.Args()
	return o, o.validate()
}

func (o *options) validate() error {
	switch {
	case o.rounds < 1, o.roundLength <= 0, o.connections < 1, o.valueSize < 1:
		return errors.New("-rounds, -length, -connections and -value must be positive")
	case o.sweep && (o.multi || o.hotKey || o.missPercent > 0 || o.keyShape != "short" || o.chart != ""):
		return errors.New("-sweep does not go with -multi, -hot, -misses, -keys or -chart")
	case o.hold < 0:
		return errors.New("-hold must not be negative")
	case o.profile != "" && o.hold < time.Second:
		return errors.New("-profile needs a -hold of at least 1s")
	case o.items < minItems:
		return fmt.Errorf("-items must be at least %d", minItems)
	case o.missPercent < 0, o.missPercent > 100:
		return errors.New("-misses must be from 0 to 100")
	case keyShapes[o.keyShape] == nil:
		return fmt.Errorf("-keys must be short, uuid or long-prefix, not %q", o.keyShape)
	case o.valueSize > maxDataBytes/o.items-len(o.key(0)):
		return fmt.Errorf("%d items with %d-byte values exceed %d GiB: lower -items or -value", o.items, o.valueSize, maxDataBytes>>30)
	}
	return nil
}

// String describes the conditions of the run.
func (o *options) String() string {
	parts := []string{fmt.Sprintf("%d items, %d-byte %s keys, %d-byte values, %d connections",
		o.items, len(o.key(0)), o.keyShape, o.valueSize, o.connections)}
	if o.sweep {
		parts = []string{"one connection, pipelines of up to 500"}
	}
	mention := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	mention(o.resp3, "RESP3")
	mention(o.tls, "TLS")
	mention(o.multi, "inside MULTI")
	mention(o.hotKey, "one hot key")
	mention(o.missPercent > 0, fmt.Sprintf("%d%% misses", o.missPercent))
	mention(o.hold == 0, fmt.Sprintf("median of %d rounds of %v", o.rounds, o.roundLength))
	return strings.Join(parts, ", ")
}
