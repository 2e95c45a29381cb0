package lua

import (
	"math"
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/number"
)

// Value is a Lua value. The zero Value is nil.
type Value struct {
	_ [0]func() // == would be wrong: use [RawEqual].

	// ref points to the bytes of a string, or to an object. For the other kinds
	// it is junk, so that arithmetic writes one word and needs no write barrier.
	ref unsafe.Pointer

	// bits is a tag, or tagString plus a length, or above those the complement
	// of a float64. The floats this leaves out are NaNs that Number never stores.
	bits uint64
}

const (
	tagNil = iota
	tagFalse
	tagTrue
	tagNull
	tagTable
	tagFunction
	tagCoroutine
	tagPushed  // Only as the result of a GoFunc.
	tagYielded // Likewise.

	tagString    = 1 << 30
	maxNonNumber = 1<<31 - 1

	quietNaN = 0x7FF8 << 48
)

// MaxString is the length of the longest string a script can build.
const MaxString = 512 << 20

// Values that need no VM.
var (
	Nil   = Value{}
	False = Value{bits: tagFalse}
	True  = Value{bits: tagTrue}
	// Null is cjson.null, the only userdata there is.
	Null = Value{bits: tagNull}
)

// Kind is the type of a value.
type Kind uint8

// The kinds.
const (
	KindNil Kind = iota
	KindBool
	KindNumber
	KindString
	KindTable
	KindFunction
	KindCoroutine
	KindUserdata
)

// String returns the name that Lua's type function gives.
func (k Kind) String() string { return kindNames[k] }

var (
	kindNames = [...]string{"nil", "boolean", "number", "string", "table", "function", "thread", "userdata"}
	tagKinds  = [...]Kind{KindNil, KindBool, KindBool, KindUserdata, KindTable, KindFunction, KindCoroutine}
)

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return True
	}
	return False
}

// Number returns f as a value.
func Number(f float64) Value {
	if math.IsNaN(f) {
		return Value{bits: ^(math.Float64bits(f)&(1<<63) | quietNaN)}
	}
	return Value{bits: ^math.Float64bits(f)}
}

// Int returns the number nearest to i.
func Int[T int | int32 | int64](i T) Value { return Value{bits: ^math.Float64bits(float64(i))} }

// String returns a value that shares the bytes of s, which must be under
// 1 GiB. It is meant for constants: only [VM.NewString] counts toward the
// memory limit.
func String(s string) Value {
	if len(s) >= tagString {
		panic("lua: string too long")
	}
	return Value{ref: unsafe.Pointer(unsafe.StringData(s)), bits: tagString | uint64(len(s))}
}

// borrow returns a string value that shares b.
func borrow(b []byte) Value { return String(unsafe.String(unsafe.SliceData(b), len(b))) }

// Kind returns the type of v.
func (v Value) Kind() Kind {
	switch {
	case v.isNumber():
		return KindNumber
	case v.bits >= tagString:
		return KindString
	}
	return tagKinds[v.bits]
}

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.bits == tagNil }

// Truth reports whether v is neither nil nor false.
func (v Value) Truth() bool { return v.bits > tagFalse }

// AsNumber returns the number that v is, if it is one.
func (v Value) AsNumber() (float64, bool) { return v.float(), v.isNumber() }

// AsString returns the string that v is, if it is one. It is not a copy, so
// its bytes change after [VM.Release].
func (v Value) AsString() (string, bool) {
	if !v.isString() {
		return "", false
	}
	return v.text(), true
}

// Bytes returns the bytes of a string, for reading only, or nil if v is not one.
func (v Value) Bytes() []byte {
	if !v.isString() {
		return nil
	}
	if v.length() == 0 {
		return []byte{}
	}
	return unsafe.Slice((*byte)(v.ref), v.length())
}

// AsTable returns the table that v is, or nil.
func (v Value) AsTable() *Table {
	if v.bits != tagTable {
		return nil
	}
	return v.table()
}

// AsFunction returns the function that v is, or nil.
func (v Value) AsFunction() *Function {
	if v.bits != tagFunction {
		return nil
	}
	return v.function()
}

// AsCoroutine returns the coroutine that v is, or nil.
func (v Value) AsCoroutine() *Coroutine {
	if v.bits != tagCoroutine {
		return nil
	}
	return (*Coroutine)(v.ref)
}

// ToNumber converts a number, or a string that spells one.
func (v Value) ToNumber() (float64, bool) {
	if v.isString() {
		return number.Parse(v.text())
	}
	return v.AsNumber()
}

// Address identifies a table, function or coroutine. It is zero for the rest.
func (v Value) Address() uintptr {
	if !v.isObject() {
		return 0
	}
	return uintptr(v.ref)
}

// RawEqual is Lua's == without metamethods.
func RawEqual(a, b Value) bool {
	switch {
	case a.isNumber():
		return a.float() == b.float() // As a float, any other kind is NaN.
	case a.bits != b.bits:
		return false
	case a.bits >= tagString:
		return a.text() == b.text()
	}
	return a.bits < tagTable || a.ref == b.ref
}

func (v Value) isNumber() bool { return v.bits > maxNonNumber }
func (v Value) isString() bool { return v.bits>>30 == 1 }
func (v Value) isObject() bool { return v.bits-tagTable <= tagCoroutine-tagTable }
func (v Value) hasRef() bool   { return v.bits-tagTable <= maxNonNumber-tagTable }

// These trust the caller to have checked the kind.

func (v Value) float() float64      { return math.Float64frombits(^v.bits) }
func (v Value) length() int         { return int(v.bits & (tagString - 1)) }
func (v Value) text() string        { return unsafe.String((*byte)(v.ref), v.length()) }
func (v Value) table() *Table       { return (*Table)(v.ref) }
func (v Value) function() *Function { return (*Function)(v.ref) }

// setFloat stores the result of arithmetic, which makes no NaN that Number would refuse.
func (v *Value) setFloat(f float64) { v.bits = ^math.Float64bits(f) }
