package hll

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func fresh(size int) []byte { return make([]byte, size) }

func add(s Sketch, o Offer, sparseLimit int) (Sketch, error) {
	var p Patch
	switch s.Consider(o, sparseLimit, &p) {
	case Patched:
		return slices.Replace(s, p.From, p.To, p.Bytes()...), nil
	case Outgrown:
		var u Union
		if err := u.Add(s); err != nil {
			return nil, err
		}
		return add(u.Dense(s, fresh), o, sparseLimit)
	case Corrupt:
		return nil, ErrCorrupt
	}
	return s, nil
}

func TestSketchesHoldTheHighestRanks(t *testing.T) {
	for _, sparseLimit := range []int{0, 3000, math.MaxInt} {
		s, want := Sketch(Empty), new(Union)
		for n := 1; n <= 1<<16; n++ {
			o := OfferOf(strconv.AppendInt(nil, int64(n), 10))
			want[o.index] = max(want[o.index], o.rank)
			if s, _ = add(s, o, sparseLimit); n&(n-1) != 0 {
				continue
			}
			var got, portable Union
			if err := got.Add(s); err != nil || got != *want || s.CheckRuns() != nil {
				t.Fatalf("limit %d: wrong registers after %d elements (%v)", sparseLimit, n, err)
			}
			if portable.addDenseWords(got.Dense(s, fresh), 0); portable != got {
				t.Fatalf("packing changed the registers of %d elements", n)
			}
			if estimate := got.Estimate(); math.Abs(float64(estimate)/float64(n)-1) > 0.03 {
				t.Errorf("%d elements were estimated as %d", n, estimate)
			}
		}
	}
}

func TestPackingIsTheSameWithoutVectors(t *testing.T) {
	var u Union
	for i := range u {
		u[i] = byte(rand.N(1 << rankBits))
	}
	portable := fresh(DenseSize - headerSize)
	if u.packWords(portable, 0); !slices.Equal(portable, u.Dense(Sketch(Empty), fresh)[headerSize:]) {
		t.Error("the packed registers differ")
	}
}

func FuzzSketch(f *testing.F) {
	f.Add([]byte(Empty), uint16(0), byte(1))
	f.Add([]byte(Empty[:headerSize]+"\x80\x80\x00\x83\x7f\xf8"), uint16(2), byte(0))
	f.Add([]byte(Empty+"hello, world"), uint16(registers-1), byte(40))
	f.Add([]byte(Empty[:headerSize+1]), uint16(9), byte(3))
	f.Add([]byte(new(Union).Dense(Sketch(Empty), fresh)), uint16(registers-1), byte(50))
	f.Fuzz(func(t *testing.T, value []byte, index uint16, rank byte) {
		if CheckHeader(value) != nil {
			return
		}
		var want, got Union
		s, o := Sketch(slices.Clone(value)), Offer{int(index % registers), 1 + rank%maxRank}
		damage := want.Add(s)
		if (damage == nil) != (s.CheckRuns() == nil) {
			t.Fatalf("Add says %v, but CheckRuns %v", damage, s.CheckRuns())
		}
		s, err := add(s, o, 64)
		if damage != nil {
			return
		}
		want[o.index] = max(want[o.index], o.rank)
		if err != nil || got.Add(s) != nil || got != want || got.Estimate() > 1<<63 {
			t.Fatalf("offering %v gave %q, %v", o, s, err)
		}
	})
}
