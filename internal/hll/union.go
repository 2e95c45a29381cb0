package hll

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A Union is the registers of any number of sketches, a byte each.
type Union [registers]byte

// Add takes in a sketch. If that is corrupt, so is the union.
func (u *Union) Add(s Sketch) error {
	if s.IsDense() {
		u.addDense(s)
		return nil
	}
	index := 0
	for b := s[headerSize:]; len(b) > 0; {
		r := readRun(b)
		if r.size == 0 || index+r.length > registers {
			return ErrCorrupt
		}
		for i := index; r.rank > 0 && i < index+r.length; i++ {
			u[i] = max(u[i], r.rank)
		}
		b, index = b[r.size:], index+r.length
	}
	if index != registers {
		return ErrCorrupt
	}
	return nil
}

// addDenseWords takes in eight registers at a time, from the given one on.
func (u *Union) addDenseWords(s Sketch, from int) {
	le := binary.LittleEndian
	for i := from; i < registers; i += 8 {
		// Loading from two bytes early stays within the sketch at its end.
		w := le.Uint64(s[headerSize-2+i/8*rankBits:]) >> 16
		w = w&0xffffff | w>>24<<32
		w = w&0x00000fff00000fff | w<<4&0x0fff00000fff0000
		w = w&0x003f003f003f003f | w<<2&0x3f003f003f003f00
		held := le.Uint64(u[i:])
		keep := ((held | 0x80*eachByte) - w) >> 7 & eachByte * 0xff
		le.PutUint64(u[i:], held&keep|w&^keep)
	}
}

// Dense makes a dense sketch of u's registers and the rest of like's header, in
// the bytes that room returns. Those may replace like.
func (u *Union) Dense(like Sketch, room func(size int) []byte) Sketch {
	header := [headerSize]byte(like)
	header[encodingAt] = denseFormat
	s := room(DenseSize)
	u.pack(s[copy(s, header[:]):])
	return s
}

// packWords writes eight registers at a time, from the given one on.
func (u *Union) packWords(out []byte, from int) {
	le := binary.LittleEndian
	for i := from / 8; i < registers/8; i++ {
		w := le.Uint64(u[i*8:])
		w = w&0x003f003f003f003f | w>>2&0x0fc00fc00fc00fc0
		w = w&0x00000fff00000fff | w>>4&0x00fff00000fff000
		w = w&0xffffff | w>>32<<24
		six := out[i*rankBits:][:rankBits]
		le.PutUint32(six, uint32(w))
		le.PutUint16(six[4:], uint16(w>>32))
	}
}

// Offers yields the offers that would make an empty sketch equal to u.
func (u *Union) Offers(yield func(Offer) bool) {
	for at := 0; at < registers; at += 8 {
		if binary.LittleEndian.Uint64(u[at:]) == 0 {
			continue
		}
		for i, rank := range u[at : at+8] {
			if rank > 0 && !yield(Offer{at + i, rank}) {
				return
			}
		}
	}
}

// Estimate returns about how many distinct elements were added, by the improved
// raw estimator of Otmar Ertl. The conversions keep compilers from fusing
// operations, so that every machine gives the same answer.
func (u *Union) Estimate() uint64 {
	// Few ranks are in use, so a vector pass for each beats one scalar pass for all.
	var holding [maxRank + 1]float64
	for rank, left := 0, registers; rank <= maxRank && left > 0; rank++ {
		n := bytes.Count(u[:], []byte{byte(rank)})
		holding[rank], left = float64(n), left-n
	}
	const m, alpha = registers, 0.5 / math.Ln2
	z := float64(m * tau(1-holding[maxRank]/m))
	for rank := maxRank - 1; rank > 0; rank-- {
		z = float64((z + holding[rank]) / 2)
	}
	z += float64(m * sigma(holding[0]/m))
	return uint64(min(math.Round(alpha*m*m/z), 1<<63))
}

// sigma corrects for the share of registers that are still zero.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the registers that are full, given the share that are not.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
