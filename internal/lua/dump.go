package lua

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/lua/compile"
)

// dumpSignature starts a binary chunk. The lexer refuses its first byte, so
// nothing that starts this way can be loaded.
const dumpSignature = "\x1bLua\x51"

// Dump returns the compiled form of f, which must not be written in Go. Like
// the one that Redis gives, it tells functions apart but cannot be loaded.
func (f *Function) Dump() []byte { return f.proto.dump([]byte(dumpSignature)) }

func (p *proto) dump(b []byte) []byte {
	for _, n := range []int{p.Params, len(p.Code), len(p.Captures), len(p.constants), len(p.children)} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	b = appendFixed(appendFixed(appendFixed(b, p.IsVararg), p.Code), p.Captures)
	for _, k := range p.constants {
		if b = append(b, byte(k.Kind())); k.Kind() == KindString {
			b = append(binary.AppendUvarint(b, uint64(len(k.Bytes()))), k.Bytes()...)
		} else {
			b = binary.LittleEndian.AppendUint64(b, k.bits)
		}
	}
	for _, child := range p.children {
		b = child.dump(b)
	}
	return b
}

func appendFixed[T bool | []compile.Instr | []compile.Capture](b []byte, v T) []byte {
	b, _ = binary.Append(b, binary.LittleEndian, v) // It fails only for types without a fixed size.
	return b
}
