package lua

import (
	"fmt"
	"strings"
	"unique"
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/compile"
)

// Program is a compiled chunk.
type Program struct {
	name string
	main *proto
	size int
}

// proto is a compiled function in the form that the interpreter reads.
type proto struct {
	compile.Function
	constants []constant
	children  []*proto
	program   *Program
}

// constant is a value with its hash. A short string is interned, so that
// equal field names are mostly the same pointer.
type constant struct {
	Value
	hash     uint32
	interned unique.Handle[string] // Keeps the string the canonical one.
}

func stringConstant(s string) constant {
	var k constant
	if len(s) < longString {
		k.interned = unique.Make(s)
		s = k.interned.Value()
	}
	k.Value, k.hash = String(s), hashString(s)
	return k
}

// Lua shortens a chunk's name less in a syntax error than in a run-time error.
const (
	syntaxNameSize  = 80
	runtimeNameSize = 60
)

// Compile compiles source text. The name goes into error messages:
// "@user_script" gives "user_script:1: unexpected symbol near ')'". The
// program keeps no reference to source.
func Compile(name, source string) (*Program, error) {
	if len(source) > MaxString {
		return nil, fmt.Errorf("%s: source longer than %d bytes", displayName(name, syntaxNameSize), MaxString)
	}
	main, err := compile.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", displayName(name, syntaxNameSize), err)
	}
	p := &Program{name: strings.Clone(name), size: len(name)}
	p.main = p.link(main)
	return p, nil
}

// Size estimates the bytes that p occupies.
func (p *Program) Size() int { return p.size }

func (p *Program) link(f *compile.Function) *proto {
	linked := &proto{Function: *f, program: p, constants: make([]constant, len(f.Constants))}
	linked.Constants, linked.Children = nil, nil
	for i, k := range f.Constants {
		switch k := k.(type) {
		case float64:
			linked.constants[i].Value = Number(k)
		case string:
			linked.constants[i] = stringConstant(k)
			p.size += len(k)
		}
	}
	for _, child := range f.Children {
		linked.children = append(linked.children, p.link(child))
	}
	p.size += int(unsafe.Sizeof(*linked)) +
		sizeOf(linked.constants) + sizeOf(f.Code) + sizeOf(f.Lines) + sizeOf(f.Origins)
	return linked
}

func sizeOf[T any](s []T) int { return cap(s) * int(unsafe.Sizeof(s[0])) }

// displayName renders a chunk's name in fewer than size bytes.
func displayName(name string, size int) string {
	name, _, _ = strings.Cut(name, "\x00")
	if literal, ok := strings.CutPrefix(name, "="); ok {
		return literal[:min(len(literal), size-1)]
	}
	if file, ok := strings.CutPrefix(name, "@"); ok {
		if room := size - 8; len(file) > room {
			return "..." + file[len(file)-room:]
		}
		return file
	}
	shown := name[:min(len(name), size-17)]
	if end := strings.IndexAny(shown, "\r\n"); end >= 0 {
		shown = shown[:end]
	}
	if len(shown) < len(name) {
		shown += "..."
	}
	return `[string "` + shown + `"]`
}
