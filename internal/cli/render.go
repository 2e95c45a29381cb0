package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/riffledb/riffle/internal/client"
)

var (
	labels  = map[client.Kind]string{client.Failure: "(error) ", client.Integer: "(integer) ", client.Double: "(double) ", client.BigNumber: "(big number) "}
	empties = map[client.Kind]string{client.Array: "array", client.Push: "push", client.Set: "set", client.Map: "hash"}
	bullets = map[client.Kind]string{client.Array: ")", client.Push: ")", client.Set: "~", client.Map: "#"}

	escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\a", `\a`, "\b", `\b`)
)

// appendHuman appends lines as redis-cli shows them, but leaves letters of any
// script as they are. A quoted string can be typed back in.
func appendHuman(b []byte, r client.Reply, indent int) []byte {
	switch {
	case len(r.Items) > 0:
		return appendItems(b, r, indent)
	case r.Kind.Nests():
		return fmt.Appendf(b, "(empty %s)\n", empties[r.Kind])
	case r.Kind == client.Null:
		return append(b, "(nil)\n"...)
	case r.Kind == client.Boolean:
		return fmt.Appendf(b, "(%t)\n", r.Text == "t")
	case r.Kind == client.Bulk:
		return fmt.Appendf(b, "\"%s\"\n", client.Printable(escapes.Replace(r.Text)))
	}
	return fmt.Appendf(b, "%s%s\n", labels[r.Kind], strings.TrimSuffix(client.Printable(r.Text), "\n"))
}

func appendItems(b []byte, r client.Reply, indent int) []byte {
	step := 1
	if r.Kind == client.Map {
		step = 2
	}
	width := len(strconv.Itoa(len(r.Items) / step))
	inner := indent + width + len(") ")
	for i := 0; i < len(r.Items); i += step {
		b = fmt.Appendf(b, "%*d%s ", width+indent*min(i, 1), i/step+1, bullets[r.Kind])
		if b = appendHuman(b, r.Items[i], inner); r.Kind != client.Map {
			continue
		}
		value := r.Items[i+1]
		if b = append(b[:len(b)-1], " => "...); len(value.Items) > 0 {
			b = fmt.Appendf(b[:len(b)-1], "\n%*s", inner, "")
		}
		b = appendHuman(b, value, inner)
	}
	return b
}

// appendRaw appends each scalar as a line. A null is an empty one.
func appendRaw(b []byte, r client.Reply) []byte {
	for _, item := range r.Items {
		b = appendRaw(b, item)
	}
	switch {
	case r.Kind.Nests():
		return b
	case r.Kind == client.Boolean:
		return fmt.Appendln(b, r.Text == "t")
	}
	return append(append(b, r.Text...), '\n')
}

func appendJSON(b []byte, r client.Reply) []byte {
	switch r.Kind {
	case client.Null:
		return append(b, "null"...)
	case client.Boolean:
		return strconv.AppendBool(b, r.Text == "t")
	case client.Failure:
		return append(client.AppendJSON(append(b, `{"error":`...), []byte(r.Text)), '}')
	case client.Integer, client.Double, client.BigNumber:
		if v := jsontext.Value(r.Text); v.Kind() == '0' && v.IsValid() { // An infinity is not.
			return append(b, r.Text...)
		}
	case client.Map:
		return appendJSONMap(b, r.Items)
	case client.Array, client.Set, client.Push:
		b = append(b, '[')
		for i, item := range r.Items {
			b = appendJSON(append(b, ","[:min(i, 1)]...), item)
		}
		return append(b, ']')
	}
	return client.AppendJSON(b, []byte(r.Text))
}

// appendJSONMap appends an object or, if some key is not text, an array of pairs.
func appendJSONMap(b []byte, items []client.Reply) []byte {
	names := make([][]byte, len(items)/2)
	for i := range names {
		if names[i] = appendJSON(nil, items[2*i]); names[i][0] != '"' {
			pairs := client.Reply{Kind: client.Array}
			for ; len(items) > 0; items = items[2:] {
				pairs.Items = append(pairs.Items, client.Reply{Kind: client.Array, Items: items[:2]})
			}
			return appendJSON(b, pairs)
		}
	}
	b = append(b, '{')
	for i, name := range names {
		b = appendJSON(append(append(append(b, ","[:min(i, 1)]...), name...), ':'), items[2*i+1])
	}
	return append(b, '}')
}
