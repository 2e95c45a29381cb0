package command

import (
	"errors"
	"math"
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

// maxSampleReply bounds a sample with repeats, the one reply that can be far
// larger than both the request and the data.
const maxSampleReply = 512 << 20

var (
	errSampleRange = errors.New("ERR value is out of range")
	errSampleSize  = errors.New("ERR value is out of range: the reply would exceed 512 MB")
)

// parseSample parses the "count [WITH...]" of HRANDFIELD and its kin. with is
// the option's name, or "" if the command has none.
func parseSample(args resp.Args, with string) (count int, paired bool, err error) {
	if count, err = parseIntIn(args[0], -math.MaxInt, math.MaxInt, nil); err != nil {
		return 0, false, err
	}
	if paired = len(args) > 1; !paired {
		return count, false, nil
	}
	if len(args) > 2 || with == "" || !is(args[1], with) {
		return 0, false, errSyntax
	}
	if count < -math.MaxInt/2 || count > math.MaxInt/2 {
		return 0, false, errSampleRange
	}
	return count, true, nil
}

// A population is a collection to draw from. E identifies an element.
type population[E comparable] struct {
	size   int
	all    func(yield func(E) bool)
	random func() E
}

// writeSample writes an array of count distinct elements or, if count is
// negative, of -count elements that may repeat. If paired is set, write
// writes two replies for each.
func (p population[E]) writeSample(tx *keyspace.Tx, w *resp.Writer, count int, paired bool, write func(E)) error {
	n := min(count, p.size)
	if count < 0 && p.size > 0 {
		n = -count
	}
	const shortestElement = len("$0\r\n\r\n")
	if n = max(n, 0); count < 0 && n > maxSampleReply/shortestElement {
		return errSampleSize
	}
	expectWork(tx, n)
	writeOne := write
	if paired {
		w.Pairs(n)
		writeOne = func(e E) { w.Pair(); write(e) }
	} else {
		w.Array(n)
	}
	if count >= 0 {
		p.distinct(n, writeOne)
		return nil
	}
	return repeat(w, n, func() { writeOne(p.random()) })
}

// repeat writes n elements. The first few say how much room the rest need, and
// whether even as many of the shortest would be too long.
func repeat(w *resp.Writer, n int, write func()) error {
	const pilotBytes = 256 << 10
	start, shortest, done := w.Len(), math.MaxInt, 0
	for ; done < n && w.Len()-start < pilotBytes && !w.Starved; done++ {
		before := w.Len()
		write()
		shortest = min(shortest, w.Len()-before)
	}
	if done < n && !w.Starved {
		// A few long elements may have filled the pilot, among many short ones.
		if done >= 1000 && shortest > maxSampleReply/n {
			return errSampleSize
		}
		expected := min(((w.Len()-start)/done+1)*(n-done), maxSampleReply)
		w.Grow(expected + expected/16)
	}
	for ; done < n && w.Len()-start <= maxSampleReply && !w.Starved; done++ {
		write()
	}
	if w.Len()-start > maxSampleReply {
		return errSampleSize
	}
	return nil
}

// distinct calls visit with n different elements, every such set being as
// likely as any other. n must not exceed the size.
func (p population[E]) distinct(n int, visit func(E)) {
	if n > p.size/8 {
		left := p.size
		for e := range p.all {
			if n == 0 {
				break
			}
			if rand.IntN(left) < n {
				visit(e)
				n--
			}
			left--
		}
		return
	}
	for seen := make(map[E]bool, n); len(seen) < n; {
		if e := p.random(); !seen[e] {
			seen[e] = true
			visit(e)
		}
	}
}
