package command

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
)

// A docMap writes a map whose size is known only at its end.
type docMap struct {
	w          *resp.Writer
	mark, size int
}

func startDocMap(w *resp.Writer) *docMap { return &docMap{w: w, mark: w.Len()} }

// field starts an entry, and returns the writer for its value.
func (m *docMap) field(name string) *resp.Writer {
	m.size++
	m.w.BulkString(name)
	return m.w
}

func (m *docMap) end() { m.w.Insert(m.mark, func() { m.w.Map(m.size) }) }

func writeDocs(w *resp.Writer, commands []*Command) {
	w.Map(len(commands))
	for _, c := range commands {
		w.BulkString(c.fullName)
		m := startDocMap(w)
		m.field("summary").BulkString(c.Summary)
		m.field("group").BulkString(c.group.Name)
		if c.Syntax != "" {
			d := argumentDocs{specs: c.Keys}
			d.writeAll(m.field("arguments"), ParseSyntax(c.Syntax))
		}
		if c.children != nil {
			writeDocs(m.field("subcommands"), c.subcommands())
		}
		m.end()
	}
}

// argumentDocs writes the arguments of one command.
type argumentDocs struct {
	specs KeySpecs
	keys  int // How many of the arguments so far were keys.
}

func (d *argumentDocs) writeAll(w *resp.Writer, arguments []Argument) {
	w.Array(len(arguments))
	for _, a := range arguments {
		m, kind := startDocMap(w), d.kindOf(a)
		m.field("name").BulkString(a.label())
		m.field("type").BulkString(kind)
		if a.Parts == nil {
			m.field("display_text").BulkString(a.label())
		}
		if kind == "key" {
			m.field("key_spec_index").Int(min(d.keys, len(d.specs)-1))
			d.keys++
		}
		if a.Token != "" {
			m.field("token").BulkString(a.Token)
		}
		if flags := applying([]trait{{"optional", a.Optional}, {"multiple", a.Multiple}}); flags != nil {
			writeStatusSet(m.field("flags"), flags)
		}
		if a.Parts != nil {
			d.writeAll(m.field("arguments"), a.Parts)
		}
		m.end()
	}
}

var keyOperands = []string{"key", "key1", "key2", "newkey", "source", "destination"}

// kindOf calls every operand but a key a string, since the notation does not
// say which are numbers.
func (d *argumentDocs) kindOf(a Argument) string {
	switch {
	case a.Choice:
		return "oneof"
	case a.Parts != nil:
		return "block"
	case a.Name == "":
		return "pure-token"
	case len(d.specs) > 0 && slices.Contains(keyOperands, a.Name):
		return "key"
	}
	return "string"
}

func (a Argument) label() string {
	switch {
	case a.Name != "":
		return a.Name
	case a.Parts == nil:
		return strings.ToLower(a.Token)
	}
	labels := make([]string, len(a.Parts))
	for i, part := range a.Parts {
		labels[i] = part.label()
	}
	return strings.Join(labels, "-")
}
