package command

import (
	"slices"

	"github.com/riffledb/riffle/internal/resp"
)

// A trait is a word that COMMAND INFO shows if it applies.
type trait struct {
	name    string
	applies bool
}

func applying(traits []trait) (names []string) {
	for _, t := range traits {
		if t.applies {
			names = append(names, t.name)
		}
	}
	return names
}

func (c *Command) flagNames() []string {
	movable := slices.ContainsFunc(c.Keys, KeySpec.movable)
	return applying([]trait{
		{"write", c.Is(Write)}, {"readonly", c.Is(ReadOnly)}, {"denyoom", c.Is(DenyOOM)}, {"admin", c.Is(Admin)},
		{"pubsub", c.Is(PubSub)}, {"noscript", c.Is(NoScript)}, {"blocking", c.Is(Blocking)},
		{"loading", c.Is(Loading)}, {"stale", c.Is(Stale)},
		{"skip_monitor", c.Is(SkipMonitor)}, {"skip_slowlog", c.Is(SkipSlowlog)}, {"fast", c.Is(Fast)},
		{"no_auth", c.Is(NoAuth)}, {"no_mandatory_keys", c.Is(NoMandatoryKeys)}, {"no_multi", c.Is(NoMulti)},
		{"movablekeys", movable}, {"allow_busy", c.Is(AllowBusy)},
	})
}

func (c *Command) categoryNames() []string {
	// A command that only holds subcommands leaves its categories to them.
	runs := c.Run != nil || c.Serve != nil
	in := func(category Categories) bool { return runs && c.Categories&category != 0 }
	return applying([]trait{
		{"@keyspace", in(AtKeyspace)}, {"@read", c.Is(ReadOnly) && !in(AtScripting)}, {"@write", c.Is(Write)},
		{"@set", in(AtSet)}, {"@sortedset", in(AtSortedSet)}, {"@list", in(AtList)}, {"@hash", in(AtHash)},
		{"@string", in(AtString)}, {"@stream", in(AtStream)}, {"@bitmap", in(AtBitmap)}, {"@hyperloglog", in(AtHyperLogLog)}, {"@geo", in(AtGeo)},
		{"@pubsub", c.Is(PubSub)}, {"@admin", c.Is(Admin) || in(AtAdmin)}, {"@fast", c.Is(Fast)}, {"@slow", !c.Is(Fast)},
		{"@blocking", c.Is(Blocking)}, {"@dangerous", in(AtDangerous) || c.Is(Admin)}, {"@connection", in(AtConnection)},
		{"@transaction", in(AtTransaction)}, {"@scripting", in(AtScripting)},
	})
}

func (u KeyUse) names() []string {
	return applying([]trait{
		{"RO", u&RO != 0}, {"RW", u&RW != 0}, {"OW", u&OW != 0}, {"RM", u&RM != 0},
		{"access", u&Access != 0}, {"update", u&Update != 0}, {"insert", u&Insert != 0}, {"delete", u&Delete != 0},
		{"incomplete", u&Incomplete != 0}, {"variable_flags", u&VariableFlags != 0}, {"not_key", u&NotKey != 0},
	})
}

// fixedRange joins the keys whose places do not depend on a count, for clients
// that predate key specs.
func (specs KeySpecs) fixedRange() (first, last, step int) {
	for _, spec := range specs {
		switch {
		case spec.movable():
		case first == 0:
			first, last, step = spec.First, spec.Last, spec.Step
		default:
			last = spec.Last
		}
	}
	return first, last, step
}

func writeInfos(w *resp.Writer, commands []*Command) {
	w.Array(len(commands))
	for _, c := range commands {
		if c == nil {
			w.Null()
		} else {
			writeInfo(w, c)
		}
	}
}

func writeInfo(w *resp.Writer, c *Command) {
	w.Array(10)
	w.BulkString(c.fullName)
	w.Int(c.Arity)
	writeStatusSet(w, c.flagNames())
	specs := slices.Concat(c.Keys, c.ShardChannels)
	first, last, step := specs.fixedRange()
	w.Int(first)
	w.Int(last)
	w.Int(step)
	writeStatusSet(w, c.categoryNames())
	w.Set(len(tips[c.fullName]))
	for _, tip := range tips[c.fullName] {
		w.BulkString(tip)
	}
	w.Set(len(specs))
	for _, spec := range specs {
		writeKeySpec(w, spec)
	}
	if c.children == nil {
		w.Set(0)
	} else {
		writeInfos(w, c.subcommands())
	}
}

func writeKeySpec(w *resp.Writer, spec KeySpec) {
	w.Map(3)
	w.BulkString("flags")
	writeStatusSet(w, spec.Use.names())
	if spec.First == 0 {
		startKeySearch(w, "begin_search", "unknown", 0)
		startKeySearch(w, "find_keys", "unknown", 0)
		return
	}
	if spec.Keyword == "" {
		writeKeySearch(w, "begin_search", "index", []string{"index"}, spec.First)
	} else {
		startKeySearch(w, "begin_search", "keyword", 2)
		w.BulkString("keyword")
		w.BulkString(spec.Keyword)
		w.BulkString("startfrom")
		w.Int(spec.First)
	}
	if spec.Counted {
		writeKeySearch(w, "find_keys", "keynum", []string{"keynumidx", "firstkey", "keystep"}, 0, 1, spec.Step)
		return
	}
	last := spec.Last
	if last > 0 {
		last -= spec.First
	}
	writeKeySearch(w, "find_keys", "range", []string{"lastkey", "keystep", "limit"}, last, spec.Step, spec.Share)
}

func startKeySearch(w *resp.Writer, stage, kind string, fields int) {
	w.BulkString(stage)
	w.Map(2)
	w.BulkString("type")
	w.BulkString(kind)
	w.BulkString("spec")
	w.Map(fields)
}

func writeKeySearch(w *resp.Writer, stage, kind string, names []string, values ...int) {
	startKeySearch(w, stage, kind, len(names))
	for i, name := range names {
		w.BulkString(name)
		w.Int(values[i])
	}
}

func writeStatusSet(w *resp.Writer, words []string) {
	w.Set(len(words))
	for _, word := range words {
		w.Status(word)
	}
}
