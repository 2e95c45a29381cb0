package difftest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/command"
)

// A generator makes up commands.
type generator struct {
	*rand.Rand
	family *family // Of the command being made.
	args   []string
	// countAt is the index of an operand that counts the next repeated part, or 0.
	countAt int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// between returns an integer from low to high.
func (g *generator) between(low, high int) string { return strconv.Itoa(low + g.IntN(high-low+1)) }

// A step is a command from one of two clients. With no arguments, it stands for
// a comparison of all the data.
type step struct {
	client int
	args   []string
}

const (
	scriptLength  = 600
	checkInterval = 60
)

// script returns steps that are mostly of the given family.
func script(focus *family, seed uint64) (steps []step) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := 1; i <= scriptLength; i++ {
		client, calls := g.IntN(2), [][]string{g.call(focus)}
		if g.chance(4) {
			calls = [][]string{{"MULTI"}, calls[0], g.call(focus), g.call(focus), {"EXEC"}}
		}
		for _, args := range calls {
			steps = append(steps, step{client, args})
		}
		if i%checkInterval == 0 {
			steps = append(steps, step{})
		}
	}
	return steps
}

// call returns a command of the given family, or one that makes data for it.
func (g *generator) call(focus *family) []string {
	others := 10
	if focus.keys == "" {
		others = 50
	}
	for {
		if g.family = focus; g.chance(others) {
			g.family = g.familyWithKeys()
		}
		g.args, g.countAt = nil, 0
		g.expandAll(command.ParseSyntax(pick(g, g.family.templates...)))
		for g.chance(12) {
			g.mangle()
		}
		if avoid := ruleFor(g.args).avoid; avoid == nil || !avoid(g.args) {
			return g.args
		}
	}
}

func (g *generator) familyWithKeys() *family {
	for {
		if f := pick(g, families...); f.keys != "" {
			return f
		}
	}
}

func (g *generator) expandAll(arguments []command.Argument) {
	for _, a := range arguments {
		if !a.Optional || g.chance(40) {
			g.expand(a)
		}
	}
}

func (g *generator) expand(a command.Argument) {
	if a.Token != "" {
		g.args = append(g.args, a.Token)
	}
	times := 1
	if a.Multiple {
		times = pick(g, 1, 1, 2, 2, 3, 4, 1+g.IntN(40))
		if g.countAt > 0 {
			g.args[g.countAt], g.countAt = strconv.Itoa(times), 0
		}
	}
	for range times {
		switch {
		case a.Choice:
			g.expand(pick(g, a.Parts...))
		case a.Name == "numkeys" || a.Name == "numfields":
			g.countAt, g.args = len(g.args), append(g.args, "1")
		case a.Name != "":
			g.args = append(g.args, g.word(pick(g, strings.Split(a.Name, "|")...)))
		default:
			g.expandAll(a.Parts)
		}
	}
}

func (g *generator) word(name string) string {
	for _, words := range []vocabulary{g.family.words, commonWords} {
		if word, ok := words[name]; ok {
			return word(g)
		}
	}
	panic("family " + g.family.name + " has no word " + name)
}

// mangle makes a mistake of the kind that callers make.
func (g *generator) mangle() {
	if len(g.args) == 1 {
		g.args = append(g.args, pick(g, oddities...))
		return
	}
	i, j := 1+g.IntN(len(g.args)-1), 1+g.IntN(len(g.args)-1)
	switch g.IntN(8) {
	case 0:
		g.args = slices.Delete(g.args, i, i+1)
	case 1:
		g.args = g.args[:i]
	case 2:
		g.args = append(g.args, g.args[i:]...)
	case 3:
		g.args[i], g.args[j] = g.args[j], g.args[i]
	case 4:
		g.args[0], g.args[i] = strings.ToLower(g.args[0]), strings.ToLower(g.args[i])
	case 5:
		g.args = slices.Insert(g.args, i+1, pick(g, oddities...))
	default:
		g.args[i] = pick(g, oddities...)
	}
}
