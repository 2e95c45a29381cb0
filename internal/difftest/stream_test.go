package difftest

import (
	"slices"
	"strconv"
	"strings"
)

const streamPolicy = "[KEEPREF|DELREF|ACKED]"

// IDs lie in the far future. There * counts on from the last one whatever the
// clock says, and no receipt expires.
var _ = register(family{
	name: "stream", keys: "stm",
	templates: slices.Concat(
		slices.Repeat([]string{
			"XADD key newid field element [field element ...]",
			"XADD key newid field element",
			"XGROUP CREATE key group id [MKSTREAM] [ENTRIESREAD count]",
			"XREADGROUP GROUP group consumer [COUNT count] [NOACK] STREAMS key new",
		}, 4),
		[]string{
			"XADD key [NOMKSTREAM] " + streamPolicy + " [MAXLEN [=|~] length [LIMIT count]] newid field element",
			"XADD key " + streamPolicy + " MINID [=|~] id [LIMIT count] newid field element",
			"XADD key IDMP producer token [MAXLEN length] * field element",
			"XADD key IDMPAUTO producer * field token [field token]",
			"XTRIM key MAXLEN [=|~] length [LIMIT count] " + streamPolicy,
			"XTRIM key MINID [=|~] id " + streamPolicy,
			"XLEN key",
			"XRANGE key start end [COUNT count]",
			"XREVRANGE key end start [COUNT count]",
			"XDEL key id [id ...]",
			"XDELEX key " + streamPolicy + " IDS numkeys id [id ...]",
			"XSETID key lateid [ENTRIESADDED count] [MAXDELETEDID id]",
			"XCFGSET key [IDMP-DURATION count] [IDMP-MAXSIZE count]",
			"XIDMPRECORD key producer token id",
			"XREAD [COUNT count] STREAMS key position",
			"XREAD [COUNT count] STREAMS key key position position",
			"XREADGROUP GROUP group consumer [COUNT count] [CLAIM idle] [NOACK] STREAMS key new",
			"XREADGROUP GROUP group consumer [COUNT count] [CLAIM idle] STREAMS key key history history",
			"XREADGROUP GROUP group consumer [COUNT count] STREAMS key history",
			"XACK key group id [id ...]",
			"XACKDEL key group " + streamPolicy + " IDS numkeys id [id ...]",
			"XNACK key group SILENT|FAIL|FATAL IDS numkeys id [id ...] [RETRYCOUNT count] [FORCE]",
			"XPENDING key group",
			"XPENDING key group [IDLE idle] start end count [consumer]",
			"XCLAIM key group consumer idle id [id ...] [TIME time] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
			"XAUTOCLAIM key group consumer idle start [COUNT count] [JUSTID]",
			"XGROUP SETID key group position [ENTRIESREAD count]",
			"XGROUP DESTROY key group",
			"XGROUP CREATECONSUMER key group consumer",
			"XGROUP DELCONSUMER key group consumer",
			"XINFO STREAM key [FULL [COUNT count]]",
			"XINFO GROUPS key",
			"XINFO CONSUMERS key group",
		}),
	words: vocabulary{
		"key": func(g *generator) string {
			if g.chance(80) {
				return "stm0"
			}
			return g.key()
		},
		"group":    oneOf("g", "g", "g", "h", ""),
		"consumer": oneOf("ann", "ann", "bob", "17", ""),
		"producer": oneOf("p", "p", "q"),
		"token":    oneOf("1", "2", "three", "four"),
		"field":    oneOf("f", "f", "f", "f", "g", "7", ""),
		"element": func(g *generator) string {
			if g.chance(10) {
				return strings.Repeat("e", pick(g, 63, 64, 125, 126, 1000, 4095, 4096))
			}
			return g.value()
		},
		"length": func(g *generator) string { return pick(g, g.between(0, 12), g.between(0, 90)) },
		"id":     streamID,
		"newid": func(g *generator) string {
			return pick(g, streamID(g), futureMs(g)+"-*", futureMs(g)+"-*", streamEra+"2-*")
		},
		"lateid":   func(g *generator) string { return streamEra + "2-" + g.between(0, 60) },
		"start":    func(g *generator) string { return pick(g, "-", "-", streamID(g), "("+streamID(g), "(0-0") },
		"end":      func(g *generator) string { return pick(g, "+", "+", streamID(g), "("+streamID(g), "(0-0") },
		"position": func(g *generator) string { return pick(g, "0", "$", "+", streamID(g)) },
		"history":  func(g *generator) string { return pick(g, "0", ">", streamID(g)) },
		"idle":     oneOf("0", "0", "3600000"),
		"new":      oneOf(">"),
		"time":     oneOf("1000", "1000", "2000", "-5"),
	},
	rules: map[string]rule{
		"XADD":       {before: farFuture},
		"XREADGROUP": {agree: sameButForTime, avoid: dependsOnPace},
		"XPENDING":   {agree: sameButForTime, avoid: dependsOnPace},
		"XCLAIM":     {avoid: dependsOnPace},
		"XAUTOCLAIM": {avoid: dependsOnPace},
		"XINFO":      {agree: sameButForTime},
	},
})

const streamEra = "400000000000"

func futureMs(g *generator) string { return streamEra + pick(g, "1", "2", "2", "2", "2") }

func streamID(g *generator) string {
	if g.chance(5) {
		return futureMs(g)
	}
	return futureMs(g) + "-" + pick(g, g.between(0, 4), g.between(0, 12), g.between(0, 40))
}

// farFuture moves a stream into the future, if it is not there yet, before * is used.
func farFuture(args []string) []string {
	if len(args) < 2 || !slices.Contains(args, "*") {
		return nil
	}
	return []string{"XADD", args[1], streamEra + "2-*", "f", "v"}
}

// dependsOnPace avoids a call that a mistake has given a short idle time.
func dependsOnPace(args []string) bool {
	at := slices.IndexFunc(args, func(arg string) bool { return hasWord([]string{"CLAIM", "IDLE"}, arg) }) + 1
	if strings.HasSuffix(strings.ToUpper(args[0]), "CLAIM") {
		at = 4
	}
	if at == 0 || at >= len(args) {
		return false
	}
	ms, _ := strconv.Atoi(args[at])
	return 0 < ms && ms < 3600000
}

// sameButForTime lets the times in a reply differ by as much as two clocks do,
// and ignores the shape of Redis's radix tree.
func sameButForTime(args []string, got, want reply) bool {
	if got.Kind != want.Kind || len(got.Items) != len(want.Items) || len(got.Items) == 0 {
		return got.Raw == want.Raw
	}
	for i, g := range got.Items {
		w := want.Items[i]
		switch {
		case i > 0 && want.Items[i-1].Text == "radix-tree-nodes":
		case g.Kind == ':' && w.Kind == ':' && isTime(want.Items, i):
			a, _ := strconv.Atoi(g.Text)
			b, _ := strconv.Atoi(w.Text)
			if max(a-b, b-a) > 10_000 || (a < 0) != (b < 0) {
				return false
			}
		case !sameButForTime(args, g, w):
			return false
		}
	}
	return true
}

// isTime reports whether an integer is a time: by its name, or by its place
// just before the count of deliveries in a pending entry.
func isTime(items []reply, i int) bool {
	return i > 0 && hasWord([]string{"idle", "inactive", "seen-time", "active-time"}, items[i-1].Text) ||
		i == len(items)-2 && items[i+1].Kind == ':'
}
