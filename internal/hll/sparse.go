package hll

import "encoding/binary"

// A sparse sketch is runs of equal registers. Lengths and ranks are stored less one.
//
//	00llllll           up to 64 zeros
//	01llllll llllllll  up to 16,384 zeros
//	1rrrrrll           up to 4 of a rank up to 32
const (
	longZerosTag = 0x40
	rankTag      = 0x80

	maxShortZeros = 64
	maxRankRun    = 4
	maxSparseRank = 32

	eachByte = 0x0101010101010101
)

type run struct {
	length int
	rank   byte
	size   int // In bytes. Zero if the run is cut short or absent.
}

func readRun(b []byte) run {
	switch {
	case len(b) == 0:
	case b[0] >= rankTag:
		return run{int(b[0]&3) + 1, b[0]>>2&31 + 1, 1}
	case b[0] < longZerosTag:
		return run{int(b[0]) + 1, 0, 1}
	case len(b) > 1:
		return run{int(b[0]&63)<<8 + int(b[1]) + 1, 0, 2}
	}
	return run{}
}

func appendRun(b []byte, length int, rank byte) []byte {
	switch n := length - 1; {
	case length == 0:
		return b
	case rank > 0:
		return append(b, rankTag|(rank-1)<<2|byte(n))
	case length <= maxShortZeros:
		return append(b, byte(n))
	default:
		return append(b, longZerosTag|byte(n>>8), byte(n))
	}
}

// lengthOfEight returns how many registers eight bytes cover, if each is a run.
func lengthOfEight(word uint64) (length int, ok bool) {
	lengths := word & (63*eachByte ^ word>>7&eachByte*60)
	const evenBytes = 0x00ff00ff00ff00ff
	sum := (lengths&evenBytes + lengths>>8&evenBytes) * 0x0001000100010001 >> 48
	return int(sum) + 8, word&^(word>>1)&(longZerosTag*eachByte) == 0
}

// A place is where a run starts.
type place struct {
	at, previous int // In bytes: this run, and the one before it or else itself.
	first        int // Its first register.
}

// seek returns the run that covers a register, or else where the runs end.
func (s Sketch) seek(index int) (place, run) {
	p := place{at: headerSize, previous: headerSize}
	for {
		for p.at+8 <= len(s) {
			length, ok := lengthOfEight(binary.LittleEndian.Uint64(s[p.at:]))
			if !ok || p.first+length > index {
				break
			}
			p = place{p.at + 8, p.at + 7, p.first + length}
		}
		for end := p.at + 8; p.at < end; {
			r := readRun(s[p.at:])
			if r.size == 0 || p.first+r.length > index {
				return p, r
			}
			p = place{p.at + r.size, p.at, p.first + r.length}
		}
	}
}

// CheckRuns reports whether s has exactly the registers that it should.
func (s Sketch) CheckRuns() error {
	if s.IsDense() {
		return nil
	}
	if end, _ := s.seek(registers); end.at != len(s) || end.first != registers {
		return ErrCorrupt
	}
	return nil
}

// joinReach is how many steps are spent on joining runs after a change. Any
// number would be correct, but this one gives the same bytes as Redis.
const joinReach = 5

func (s Sketch) considerSparse(o Offer, limit int, p *Patch) Outcome {
	if o.rank > maxSparseRank {
		return Outgrown
	}
	found, r := s.seek(o.index)
	switch {
	case r.size == 0:
		return Corrupt
	case r.rank >= o.rank:
		return Unchanged
	}
	before, next := o.index-found.first, found.at+r.size
	b := append(p.room[:0], s[found.previous:found.at]...)
	b = appendRun(appendRun(appendRun(b, before, r.rank), 1, o.rank), r.length-before-1, r.rank)
	if growth := len(b) - (next - found.previous); growth > 0 && len(s)+growth > limit {
		return Outgrown
	}
	end := min(next+2*joinReach, len(s))
	p.set(found.previous, end, joinRuns(append(b, s[next:end]...))...)
	return Patched
}

// joinRuns joins neighbours of the same rank near the start of b, in place.
func joinRuns(b []byte) []byte {
	at := 0
	for range joinReach {
		r := readRun(b[at:])
		if next := readRun(b[at+r.size:]); r.rank > 0 && r.rank == next.rank && r.length+next.length <= maxRankRun {
			b = append(appendRun(b[:at], r.length+next.length, r.rank), b[at+2:]...)
		} else {
			at += r.size
		}
	}
	return b
}
