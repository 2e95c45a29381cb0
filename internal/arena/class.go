package arena

import "math/bits"

// Every size up to tinyMax has a class. Larger ones rise in sixteen steps per
// doubling, so rounding wastes 3% on average. Blocks up to slabMax share slabs;
// a larger block is a run of pages, and has class 0. Blocks are not aligned.
const (
	minBlock   = 8 // Room for the link of a free list.
	tinyMax    = 128
	slabMax    = 32 << 10
	stepBits   = 4
	classCount = tinyMax - minBlock + 8<<stepBits + 2
)

type sizeClass struct {
	size     uint32
	pages    uint16 // Length of a slab.
	capacity uint16 // Blocks in a slab.
	batch    uint32 // Blocks that move between a heap and an arena at once.
}

func (c *sizeClass) slabBytes() int64 { return int64(c.pages) * pageSize }

var classes = makeClasses()

func makeClasses() (all [classCount]sizeClass) {
	for size := minBlock; size <= slabMax; size = Fit(size + 1) {
		pages := max(2, pagesFor(2*size))
		for pages*pageSize%size > pages*pageSize/128 {
			pages++
		}
		all[classOf(size)] = sizeClass{
			size:     uint32(size),
			pages:    uint16(pages),
			capacity: uint16(pages * pageSize / size),
			batch:    uint32(min(max(pageSize/size, 1), 32)),
		}
	}
	return all
}

// classOf returns the class for a request of at most slabMax bytes.
func classOf(size int) uint8 {
	if size <= tinyMax {
		return uint8(max(size, minBlock) - minBlock + 1)
	}
	step := stepOf(size)
	doublings, steps := step-stepOf(tinyMax+1), (size-1)>>step+1-1<<stepBits
	return uint8(tinyMax - minBlock + 1 + doublings<<stepBits + steps)
}

// stepOf returns the logarithm of the gap between block sizes near size.
func stepOf(size int) int { return bits.Len(uint(size-1)) - 1 - stepBits }

// Fit returns the size of the block that a request for size bytes gets.
func Fit(size int) int {
	step := 0
	if size > slabMax {
		step = max(stepOf(size), pageBits)
	} else if size > tinyMax {
		step = stepOf(size)
	}
	return ((max(size, minBlock)-1)>>step + 1) << step
}

// Size returns the usable length of the block at r.
func (r Ref) Size() int {
	p := pageOf(r).info()
	if p.class == 0 {
		return p.blockSize() - int(r%pageSize)
	}
	return p.blockSize()
}

// LargeBlock is the size above which a block can [Ref.Shift].
const LargeBlock = slabMax

// Shift moves the start of the block at r by n bytes, and leaves its end. That
// is possible only for a large block, within some kilobytes after its first start.
func (r Ref) Shift(n int) (_ Ref, ok bool) {
	if to := r + Ref(n); pageOf(r).info().class == 0 && pageOf(to) == pageOf(r) {
		return to, true
	}
	return r, false
}

func (p *pageInfo) blockSize() int {
	if p.class == 0 {
		return int(p.length) * pageSize
	}
	return int(classes[p.class].size)
}
