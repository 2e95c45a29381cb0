// Package hll is the HyperLogLog, in the bytes that Redis keeps it in.
//
// A sketch has 16,384 registers. An element's hash chooses one, and offers it
// a rank; the register keeps the highest. The bytes are
//
//	"HYLL", the encoding, three unused bytes
//	the last estimate, little-endian, whose top bit is set once it is stale
//	the registers: six bits each if dense, and in runs if sparse
//
// A sketch is an ordinary string, so it may hold anything. Nothing here writes
// to one: changes are returned as a [Patch], for the caller to make in whatever
// way its strings need.
package hll

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

const (
	indexBits = 14
	registers = 1 << indexBits
	rankBits  = 6
	maxRank   = 64 - indexBits + 1

	magic       = "HYLL"
	encodingAt  = 4
	cacheAt     = 8
	headerSize  = 16
	staleFlag   = 0x80
	denseFormat = 0
	runsFormat  = 1

	// DenseSize is the length of a dense sketch.
	DenseSize = headerSize + registers*rankBits/8
	// Empty is a sketch that has seen nothing.
	Empty = magic + "\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x7f\xff"
)

// These errors are worded as replies.
var (
	ErrNotSketch = errors.New("WRONGTYPE Key is not a valid HyperLogLog string value.")
	ErrCorrupt   = errors.New("INVALIDOBJ Corrupted HLL object detected")
)

// A Sketch is a string that has passed [CheckHeader].
type Sketch []byte

// CheckHeader reports whether value claims to be a sketch.
func CheckHeader(value []byte) error {
	if len(value) < headerSize || string(value[:len(magic)]) != magic || value[encodingAt] > runsFormat ||
		Sketch(value).IsDense() && len(value) != DenseSize {
		return ErrNotSketch
	}
	return nil
}

// IsDense reports whether s spells out every register.
func (s Sketch) IsDense() bool { return s[encodingAt] == denseFormat }

// A Patch replaces the bytes From..To of a sketch.
type Patch struct {
	From, To int
	size     int
	room     [24]byte
}

// Bytes returns the replacement.
func (p *Patch) Bytes() []byte { return p.room[:p.size] }

func (p *Patch) set(from, to int, b ...byte) { p.From, p.To, p.size = from, to, copy(p.room[:], b) }

// Cached returns the estimate that s holds, and whether it is up to date.
func (s Sketch) Cached() (estimate uint64, fresh bool) {
	return binary.LittleEndian.Uint64(s[cacheAt:]), s[headerSize-1]&staleFlag == 0
}

// Cache makes p store an estimate.
func (p *Patch) Cache(estimate uint64) {
	p.set(cacheAt, headerSize, binary.LittleEndian.AppendUint64(p.room[:0], estimate)...)
}

// Invalidate makes p mark the estimate in s as stale.
func (p *Patch) Invalidate(s Sketch) { p.set(headerSize-1, headerSize, s[headerSize-1]|staleFlag) }

// An Offer is a rank for a register.
type Offer struct {
	index int
	rank  byte
}

// OfferOf returns what adding element means.
func OfferOf(element []byte) Offer {
	h := murmur64A(element)
	return Offer{int(h % registers), byte(bits.TrailingZeros64(h>>indexBits|1<<(maxRank-1)) + 1)}
}

// An Outcome is what an offer takes.
type Outcome int

// An offer changes nothing, takes a patch, must wait until the sketch has been
// made dense, or has found that its register is missing.
const (
	Unchanged Outcome = iota
	Patched
	Outgrown
	Corrupt
)

// Consider works out the effect of an offer on s, which may grow to sparseLimit
// bytes while it is sparse. If the outcome is Patched, p is the change.
func (s Sketch) Consider(o Offer, sparseLimit int, p *Patch) Outcome {
	if !s.IsDense() {
		return s.considerSparse(o, sparseLimit, p)
	}
	// The last register has no byte after it.
	at := min(headerSize+o.index*rankBits/8, DenseSize-2)
	shift, pair := o.index*rankBits-(at-headerSize)*8, binary.LittleEndian.Uint16(s[at:])
	held := pair >> shift % (1 << rankBits)
	if held >= uint16(o.rank) {
		return Unchanged
	}
	pair += (uint16(o.rank) - held) << shift
	p.set(at, at+2, byte(pair), byte(pair>>8))
	return Patched
}

// murmur64A is Austin Appleby's MurmurHash64A, with the seed that the format fixes.
func murmur64A(b []byte) uint64 {
	const seed, m, r = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(b))*m
	for ; len(b) >= 8; b = b[8:] {
		k := binary.LittleEndian.Uint64(b) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	if len(b) > 0 {
		for i, x := range b {
			h ^= uint64(x) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}
