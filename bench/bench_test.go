//go:build linux

package main

import (
	"errors"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/affinity"
	"github.com/riffledb/riffle/internal/redistest"
)

func briefOptions(t *testing.T, flags string) *options {
	t.Helper()
	o, err := parseOptions(strings.Fields("-items 1010 -rounds 1 -length 1ms -connections 3 " + flags))
	if err != nil {
		t.Fatal(err)
	}
	o.minTape = 0
	return o
}

func runOnRedis(t *testing.T, o *options, rows []row) []*result {
	t.Helper()
	log.SetOutput(io.Discard)
	anyCore, err := affinity.Cores()
	if err != nil {
		t.Fatal(err)
	}
	results, err := compare(t.Context(), o, cores{anyCore, anyCore}, []program{{path: redistest.RedisPath(t)}}, rows)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func TestRedisGivesTheExpectedReplies(t *testing.T) {
	for _, flags := range []string{
		"-extras -rows ^[^MI]|string",
		"-extras -rows ^[^CMI][^t] -resp3 -multi -misses 30 -keys uuid -value 100",
		"-rows Unpipelined|Prefix|HSCAN|ZADD -tls -hot -keys long-prefix -value 20000",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			o := briefOptions(t, flags)
			rows, err := selectRows(o)
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range runOnRedis(t, o, rows) {
				out := r.outcomes[0]
				if r.riffleOnly && errors.Is(out.err, errUnsupported) {
					continue
				}
				if out.err != nil || len(out.samples) != 1 {
					t.Errorf("%s: %d samples, error %v", r.row, len(out.samples), out.err)
				}
			}
		})
	}
}

func TestWrongRepliesFailAndRefusalsDoNot(t *testing.T) {
	neighbour := func(g *generator, item int) { g.send("GET", g.key(item)).expect(g.value(item + 1)) }
	unknown := func(g *generator, _ int) { g.send("NOSUCHCOMMAND").expect("OK") }
	results := runOnRedis(t, briefOptions(t, ""), []row{
		{name: "unsupported", data: plainKeys, workload: pipeline{command: unknown}},
		{name: "**failed**", data: plainKeys, workload: pipeline{command: neighbour}},
		{name: "**failed**", data: empty, workload: pipeline{command: get}},
		{name: "**failed**", data: empty, workload: walk{scanAll, keysEndingIn("")}},
		{name: "unsupported", data: &dataset{settings: []string{"--no-such-setting", "1"}}, workload: pipeline{command: set}},
	})
	for i, r := range results {
		if got := r.figures()[0]; got != r.name {
			t.Errorf("row %d shows %s (%v), want %s", i, got, r.outcomes[0].err, r.name)
		}
	}
}

func TestTallyOfRepliesInPieces(t *testing.T) {
	in := []byte("+OK\r\n*3\r\n$4\r\na\r\nb\r\n$-1\r\n%1\r\n:12\r\n_\r\n*0\r\n$0\r\n\r\n")
	want := digest{nulls: 2}
	for _, text := range []string{"OK", "a\r\nb", "12", ""} {
		want.add([]byte(text))
	}
	got := tally{pending: 4}
	for n := range len(in) + 1 {
		if err := got.advance(in[:n]); err != nil || (got.pending == 0) != (n == len(in)) {
			t.Fatalf("after %d of %d bytes: %d pending, error %v", n, len(in), got.pending, err)
		}
	}
	if err := got.check(want); err != nil {
		t.Error(err)
	}
}

func TestRatioIsToTheBetterPeer(t *testing.T) {
	rounds := func(figures ...float64) (o outcome) {
		for _, figure := range figures {
			o.samples = append(o.samples, sample{figure: figure})
		}
		return o
	}
	outcomes := []outcome{rounds(1, 12, 99), rounds(3), {err: errors.New("crashed")}, rounds(5, 7)}
	for u, want := range map[unit]float64{operations: 2, itemBytes: 0.25} {
		if got, _ := (result{row{unit: u}, outcomes}).ratio(); got != want {
			t.Errorf("unit %d: ratio %v, want %v", u, got, want)
		}
	}
}

func TestEveryItemIsVisited(t *testing.T) {
	o := briefOptions(t, "")
	visited := map[int]bool{}
	for _, item := range (pipeline{}).picks(o) {
		visited[item] = true
	}
	if len(visited) != o.items {
		t.Errorf("%d of %d items visited", len(visited), o.items)
	}
}
