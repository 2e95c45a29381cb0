package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/anishathalye/porcupine"
)

// Each hash tag has two keys, which one request may use together: a register,
// and a log that only grows. Tags are independent, so each is checked by itself.
var tags = []string{"a", "b", "c", "d", "e", "f"}

func registerOf(tag string) string { return "{" + tag + "}register" }
func logOf(tag string) string      { return "{" + tag + "}log" }

// pair is the state of a tag. An empty string is a key that does not exist.
type pair struct{ register, log string }

const null = "(nil)"

func orNull(value string) string {
	if value == "" {
		return null
	}
	return value
}

type command []string

// A request is one or more commands that take effect at one instant.
type request struct {
	kind *kind
	tag  string
	// token is unique, and is what the request writes.
	token string
}

func (r request) commands() []command {
	return r.kind.commands(registerOf(r.tag), logOf(r.tag), r.token)
}

type effect int

const (
	reads effect = iota
	writes
	logs // It writes, and the log shows for ever whether it did.
)

// A kind of request has its commands, and what they mean: a change of the state, and the last command's reply.
type kind struct {
	name     string
	effect   effect
	commands func(register, log, token string) []command
	run      func(p *pair, token string) string
}

const toggle = `
local old = redis.call('GET', KEYS[1])
if old then redis.call('DEL', KEYS[1]) else redis.call('SET', KEYS[1], ARGV[1]) end
return {old, redis.call('APPEND', KEYS[2], ARGV[1])}`

func (p *pair) swap(value string) (old string) {
	old, p.register = p.register, value
	return orNull(old)
}

func (p *pair) append(token string) string {
	p.log += token
	return strconv.Itoa(len(p.log))
}

func (p *pair) both(string) string { return orNull(p.register) + " " + orNull(p.log) }

var readBoth = &kind{"MGET", reads, func(r, l, _ string) []command { return []command{{"MGET", r, l}} }, (*pair).both}

var kinds = []*kind{
	readBoth,
	{
		"GET", reads,
		func(r, _, _ string) []command { return []command{{"GET", r}} },
		func(p *pair, _ string) string { return orNull(p.register) },
	},
	{
		"HGET", reads, // An error tells of the data too.
		func(r, _, _ string) []command { return []command{{"HGET", r, "field"}} },
		func(p *pair, _ string) string {
			return map[bool]string{true: null, false: "WRONGTYPE"}[p.register == ""]
		},
	},
	{
		"reading MULTI", reads,
		func(r, l, _ string) []command { return []command{{"MULTI"}, {"GET", r}, {"GET", l}, {"EXEC"}} },
		(*pair).both,
	},
	{
		"reading EVAL", reads,
		func(_, l, _ string) []command {
			return []command{{"EVAL", "return redis.call('STRLEN', KEYS[1])", "1", l}}
		},
		func(p *pair, _ string) string { return strconv.Itoa(len(p.log)) },
	},
	{"SET", writes, func(r, _, t string) []command { return []command{{"SET", r, t, "GET"}} }, (*pair).swap},
	{
		"GETDEL", writes,
		func(r, _, _ string) []command { return []command{{"GETDEL", r}} },
		func(p *pair, _ string) string { return p.swap("") },
	},
	{"APPEND", logs, func(_, l, t string) []command { return []command{{"APPEND", l, t}} }, (*pair).append},
	{
		"MULTI", logs,
		func(r, l, t string) []command {
			return []command{{"MULTI"}, {"SET", r, t, "GET"}, {"APPEND", l, t}, {"EXEC"}}
		},
		func(p *pair, token string) string { return p.swap(token) + " " + p.append(token) },
	},
	{
		"EVAL", logs,
		func(r, l, t string) []command { return []command{{"EVAL", toggle, "2", r, l, t}} },
		func(p *pair, token string) string {
			if p.register != "" {
				return p.swap("") + " " + p.append(token)
			}
			return p.swap(token) + " " + p.append(token)
		},
	},
}

func randomRequest(random *rand.Rand, token string) request {
	return request{pick(kinds, random.Int()), pick(tags, random.Int()), token}
}

// unknown is the reply to a request that may or may not have run.
const unknown = "?"

// modelFor returns the model of one tag whose log ends up as final. Knowing that
// spares the search every order of writes with unknown outcomes but the right one.
func modelFor(final string) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return pair{} },
		Step: func(state, input, output any) (bool, any) {
			p, r := state.(pair), input.(request)
			reply := r.kind.run(&p, r.token)
			return (output == unknown || output == reply) && strings.HasPrefix(final, p.log), p
		},
	}
}

// relevant returns a tag's history without the requests that surely left no trace.
func relevant(history []porcupine.Operation, tag, final string) []porcupine.Operation {
	return slices.DeleteFunc(slices.Clone(history), func(op porcupine.Operation) bool {
		r := op.Input.(request)
		return r.tag != tag || op.Output == unknown && (r.kind.effect == reads || r.kind.effect == logs && !strings.Contains(final, r.token))
	})
}

func describe(history []porcupine.Operation) string {
	var text strings.Builder
	for _, op := range history {
		r := op.Input.(request)
		fmt.Fprintf(&text, "%d-%d %s %s -> %s (%s)\n", op.Call, op.Return, r.kind.name, r.token, op.Output, op.Metadata)
	}
	return text.String()
}
