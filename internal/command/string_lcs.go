package command

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

var lcsCommands = []Command{{
	Name: "LCS", Syntax: "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
	Summary: "Find the longest subsequence that two strings share.",
	Arity:   -3, Keys: KeyRange(1, 2, 1, RO|Access), Flags: ReadOnly, Run: runLCS,
}}

var (
	errLCSType   = errors.New("ERR The specified keys must contain string values")
	errLCSLenIdx = errors.New("ERR If you want both the length and indexes, please just use IDX.")
	errLCSSize   = errors.New("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
)

const (
	// lcsCellSize is what Redis spends on each pair of bytes. Riffle spends a
	// bit, but refuses the same strings, which also bounds the time.
	lcsCellSize = 4
	// lcsBriefCells is at most a millisecond's work, when one string is very short.
	lcsBriefCells = 1 << 20
)

type lcsOptions struct {
	onlyLength, indexes, withLengths bool
	minLength                        int64
}

func parseLCSOptions(args resp.Args) (o lcsOptions, err error) {
	for i := 0; i < len(args) && err == nil; i++ {
		switch {
		case is(args[i], "len"):
			o.onlyLength = true
		case is(args[i], "idx"):
			o.indexes = true
		case is(args[i], "withmatchlen"):
			o.withLengths = true
		case is(args[i], "minmatchlen") && i+1 < len(args):
			i++
			o.minLength, err = parseInt(args[i])
		default:
			err = errSyntax
		}
	}
	if err == nil && o.onlyLength && o.indexes {
		err = errLCSLenIdx
	}
	return o, err
}

func runLCS(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	a, _, errA := tx.String(args[1])
	b, _, errB := tx.String(args[2])
	if errA != nil || errB != nil {
		return errLCSType
	}
	opts, err := parseLCSOptions(args[3:])
	if err != nil {
		return err
	}
	if len(a)+1 > tx.Limits().StringSize/lcsCellSize/(len(b)+1) {
		return errLCSSize
	}
	if err := affordScratch(len(a)*len(b)/8 + lcsCellSize*len(b)); err != nil {
		return err
	}
	if len(a)*len(b) > lcsBriefCells {
		tx.Yield()
	}
	runs, length := commonRuns(a, b)
	switch {
	case opts.onlyLength:
		w.Int(length)
	case opts.indexes:
		opts.writeRuns(w, runs, length)
	default:
		common := make([]byte, 0, length)
		for _, run := range slices.Backward(runs) {
			common = append(common, a[run.inA:][:run.length]...)
		}
		w.Bulk(common)
	}
	return nil
}

func (o lcsOptions) writeRuns(w *resp.Writer, runs []commonRun, length int) {
	runs = slices.DeleteFunc(runs, func(run commonRun) bool { return int64(run.length) < o.minLength })
	w.Map(2)
	w.BulkString("matches")
	w.Array(len(runs))
	for _, run := range runs {
		if o.withLengths {
			w.Array(3)
		} else {
			w.Array(2)
		}
		for _, start := range [...]int{run.inA, run.inB} {
			w.Array(2)
			w.Int(start)
			w.Int(start + run.length - 1)
		}
		if o.withLengths {
			w.Int(run.length)
		}
	}
	w.BulkString("len")
	w.Int(length)
}

// A commonRun is a stretch of the subsequence that is unbroken in both strings.
type commonRun struct{ inA, inB, length int }

// commonRuns returns a longest common subsequence, from its end to its start.
func commonRuns(a, b []byte) (runs []commonRun, length int) {
	choices := chooseLCS(a, b)
	for i, j := len(a)-1, len(b)-1; i >= 0 && j >= 0; {
		switch {
		case a[i] == b[j]:
			if last := len(runs) - 1; last >= 0 && runs[last].inA == i+1 && runs[last].inB == j+1 {
				runs[last] = commonRun{i, j, runs[last].length + 1}
			} else {
				runs = append(runs, commonRun{i, j, 1})
			}
			i, j, length = i-1, j-1, length+1
		case choices.skipsA(i, j):
			i--
		default:
			j--
		}
	}
	return runs, length
}

// lcsChoices has a bit for each pair of prefixes that end in different bytes. It
// is set if dropping a's last byte leaves more in common than dropping b's.
type lcsChoices struct {
	// words has, for each 64 bytes of the longer string, a word for each byte of the other.
	words     []uint64
	short     int
	aIsLonger bool
}

func (c *lcsChoices) skipsA(i, j int) bool {
	if !c.aIsLonger {
		i, j = j, i
	}
	return c.words[i/64*c.short+j]>>(i%64)&1 != 0
}

// chooseLCS works out 64 pairs in one addition, by the bit-vector method of
// Crochemore and others. A clear bit of flat marks where one more byte of the
// longer string adds to what is common, and a carry where one of the shorter does.
func chooseLCS(a, b []byte) lcsChoices {
	long, short := b, a
	if len(a) > len(b) {
		long, short = a, b
	}
	c := lcsChoices{make([]uint64, 0, (len(long)+63)/64*len(short)), len(short), len(a) > len(b)}
	if len(short) == 0 {
		return c
	}
	var places [256]uint64
	carries := make([]byte, len(short))
	for block := range slices.Chunk(long, 64) {
		for i, x := range block {
			places[x] |= 1 << (i % 64)
		}
		flat := ^uint64(0)
		for j, x := range short {
			matched := flat & places[x]
			sum, carry := bits.Add64(flat, matched, uint64(carries[j]))
			gains := (flat^matched^sum)>>1 | carry<<63
			if flat, carries[j] = sum|flat&^matched, byte(carry); !c.aIsLonger {
				gains = ^flat
			}
			c.words = append(c.words, gains)
		}
		for _, x := range block {
			places[x] = 0
		}
	}
	return c
}
