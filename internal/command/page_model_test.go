package command_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A modelItem is an element of a collection. number is a field's place in the
// order of adding, a member's score, or zero in a set.
type modelItem struct {
	name, value string
	number      int
}

type modelCollection map[string]modelItem

// A modelWalk is a client that follows the tokens of one query.
type modelWalk struct {
	command, by, prefix string
	reverse, namesOnly  bool
	get                 bool
	low, high           string // Bounds on the score, if not empty.

	token string
	last  modelItem // Of the page that token came with.
}

var naturalPiece = regexp.MustCompile(`(?s)[0-9]+|.`)

// naturalPieces cuts a name into runs of digits and other single bytes.
func naturalPieces(name string) (pieces []string) {
	// The mask keeps the regular expression from reading bytes as UTF-8.
	masked := []byte(name)
	for i, b := range masked {
		masked[i] = min(b, 'z')
	}
	for _, span := range naturalPiece.FindAllIndex(masked, -1) {
		pieces = append(pieces, name[span[0]:span[1]])
	}
	return pieces
}

var piecesOf = map[string][]string{}

func compareNatural(a, b string) int {
	for _, name := range []string{a, b} {
		if piecesOf[name] == nil {
			piecesOf[name] = naturalPieces(name)
		}
	}
	return cmp.Or(slices.CompareFunc(piecesOf[a], piecesOf[b], func(p, q string) int {
		if p == q || p[0]-'0' > 9 || q[0]-'0' > 9 {
			return strings.Compare(p, q)
		}
		m, _ := new(big.Int).SetString(p, 10)
		n, _ := new(big.Int).SetString(q, 10)
		return m.Cmp(n)
	}), strings.Compare(a, b))
}

func (w *modelWalk) compare(a, b modelItem) int {
	if w.reverse {
		a, b = b, a
	}
	switch w.by {
	case "NATURAL":
		return compareNatural(a.name, b.name)
	case "FIELD":
		return strings.Compare(a.name, b.name)
	}
	return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.name, b.name))
}

// within reports whether score is on the given side of a bound such as "(3".
func within(score int, bound string, side int) bool {
	text, exclusive := strings.CutPrefix(bound, "(")
	limit, err := strconv.Atoi(text)
	return err != nil || cmp.Compare(score, limit) == side || score == limit && !exclusive
}

// page returns what the next call must: the items, their total, and whether more follow.
func (w *modelWalk) page(c modelCollection, offset, limit int) (items []modelItem, total int, more bool) {
	items = slices.DeleteFunc(slices.SortedFunc(maps.Values(c), w.compare), func(it modelItem) bool {
		return !strings.HasPrefix(it.name, w.prefix) || !within(it.number, w.low, +1) || !within(it.number, w.high, -1)
	})
	total = len(items)
	items = slices.DeleteFunc(items, func(it modelItem) bool { return w.token != "" && w.compare(it, w.last) <= 0 })
	items = items[min(offset, len(items)):]
	return items[:min(limit, len(items))], total, limit > 0 && len(items) > limit
}

// options returns the options of the next call, each with its operand.
func (w *modelWalk) options(offset, limit int) (options [][]string) {
	add := func(wanted bool, words ...string) {
		if wanted {
			options = append(options, words)
		}
	}
	add(true, "LIMIT", fmt.Sprint(limit))
	add(offset > 0, "offset", fmt.Sprint(offset))
	add(w.token != "", "AFTER", w.token)
	add(w.by != "", "BY", w.by)
	add(w.prefix != "", "PREFIX", w.prefix)
	add(w.reverse, "Rev")
	add(w.namesOnly, "NOVALUES")
	add(w.low != "", "MIN", w.low)
	add(w.high != "", "MAX", w.high)
	add(w.get, "GET", "HPAGE")
	return options
}

// texts returns the items as the reply has them. A null is empty.
func (w *modelWalk) texts(items []modelItem, hash modelCollection) (texts []string) {
	for _, it := range items {
		texts = append(texts, it.name)
		switch {
		case w.command == "HPAGE" && !w.namesOnly:
			texts = append(texts, it.value)
		case w.get:
			texts = append(texts, strconv.Itoa(it.number), hash[it.name].value)
		case w.command == "ZPAGE":
			texts = append(texts, strconv.Itoa(it.number))
		}
	}
	return texts
}
