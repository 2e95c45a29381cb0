package slot

import (
	"strconv"
	"sync"
)

// Tag returns a short hash tag, of letters and digits, whose slot is s.
func (s Slot) Tag() string { return strconv.FormatUint(uint64(tags()[s]), tagBase) }

const tagBase = 36

var tags = sync.OnceValue(func() *[Count]uint32 {
	var found [Count]uint32
	var text []byte
	for n, left := uint32(1), Count; left > 0; n++ {
		text = strconv.AppendUint(text[:0], uint64(n), tagBase)
		if s := Of(text); found[s] == 0 {
			found[s] = n
			left--
		}
	}
	return &found
})
