//go:build !purego

package hll

import "golang.org/x/sys/cpu"

func (u *Union) addDense(s Sketch) {
	done := 0
	if cpu.X86.HasAVX2 {
		done = registers - 32 // The last load would pass the end of the sketch.
		addDenseAVX2(u[:done], s[headerSize-4:DenseSize])
	}
	u.addDenseWords(s, done)
}

func (u *Union) pack(out []byte) {
	done := 0
	if cpu.X86.HasAVX2 {
		done = registers - 32 // The last store would pass the end of the sketch.
		packAVX2(u[:done], out[:registers*rankBits/8])
	}
	u.packWords(out, done)
}

// packAVX2 packs a multiple of 32 ranks, and spoils the four bytes after them.
//
//go:noescape
func packAVX2(ranks, packed []byte)

// addDenseAVX2 raises each of a multiple of 32 ranks to its packed register.
// Those start four bytes into packed, and need four more after them.
//
//go:noescape
func addDenseAVX2(ranks, packed []byte)
