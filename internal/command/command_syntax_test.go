package command_test

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/server"
)

func TestParseSyntax(t *testing.T) {
	for syntax, want := range map[string]string{
		"key [key ...]":                      "key+",
		"key field value [field value ...]":  "key (field value)+",
		"[section [section ...]]":            "section+?",
		"[EX seconds|PX millis|KEEPTTL]":     "(EX:seconds or PX:millis or KEEPTTL:)?",
		"key BEFORE|AFTER pivot":             "key (BEFORE: or AFTER:) pivot",
		"LIB-NAME name|LIB-VER version":      "(LIB-NAME:name or LIB-VER:version)",
		"[SKIPME yes|no]":                    "SKIPME:yes|no?",
		"[LIMIT offset count]":               "(LIMIT:offset count)?",
		"FIELDS numfields field [field ...]": "FIELDS:numfields field+",
		"[ID id [id ...]]":                   "ID:id+?",
		"key [count [WITHVALUES]]":           "key (count WITHVALUES:?)?",
	} {
		if got := outline(command.ParseSyntax(syntax), " "); got != want {
			t.Errorf("%s parsed as %s, want %s", syntax, got, want)
		}
	}
}

func outline(arguments []command.Argument, separator string) string {
	var texts []string
	for _, a := range arguments {
		text := a.Name
		switch {
		case a.Choice:
			text = "(" + outline(a.Parts, " or ") + ")"
		case a.Parts != nil:
			text = "(" + outline(a.Parts, " ") + ")"
		case a.Token != "":
			text = a.Token + ":" + a.Name
		}
		if a.Multiple {
			text += "+"
		}
		if a.Optional {
			text += "?"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, separator)
}

func TestSyntaxAgreesWithArity(t *testing.T) {
	var check func(names int, commands []command.Command)
	check = func(names int, commands []command.Command) {
		for _, c := range commands {
			check(names+1, c.Subcommands)
			// Some handlers count their arguments themselves, so the arity may allow fewer.
			least := names + fewestWords(command.ParseSyntax(c.Syntax))
			if least == names && c.Arity < -names {
				least++ // As in CLIENT KILL, any one of the options is needed.
			}
			if least != c.Arity && (c.Arity > 0 || least < -c.Arity) {
				t.Errorf("%s %s has arity %d", c.Name, c.Syntax, c.Arity)
			}
		}
	}
	for _, group := range server.Commands() {
		check(1, group.Commands)
	}
}

func fewestWords(arguments []command.Argument) (n int) {
	for _, a := range arguments {
		switch {
		case a.Optional:
		case a.Choice:
			n += fewestWords(a.Parts[:1])
		default:
			n += len(strings.Fields(a.Token+" "+a.Name)) + fewestWords(a.Parts)
		}
	}
	return n
}
