package command

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/zset"
)

// A pageOrder is what a PAGE command sorts by. Tokens carry these numbers, and
// outlive the server that made them, so none may change.
type pageOrder byte

const (
	byAdded pageOrder = iota + 1
	byField
	byMember
	byNatural
	byScore
	byKey
)

func (o pageOrder) String() string {
	return [...]string{"", "ADDED", "FIELD", "MEMBER", "NATURAL", "SCORE", "KEY"}[o]
}

// A pageSyntax says what one of the PAGE commands accepts.
type pageSyntax struct {
	// orders are the choices of BY. The first is the default.
	orders []pageOrder
	// options are the keywords beyond LIMIT, REV, AFTER and OFFSET.
	options []string
}

// A pageQuery is the options of a PAGE command.
type pageQuery struct {
	limit, offset int
	order         pageOrder
	reverse       bool
	// after is where the page before ended, if resumed is set.
	after   pageMark
	resumed bool

	prefix    []byte
	low, high zset.ScoreCut
	get       []byte // Nil without GET.
	namesOnly bool
}

// A pageOption is a keyword of the PAGE commands. operand is empty if it takes none.
type pageOption struct{ keyword, operand string }

var (
	commonPageOptions = []string{"limit", "rev", "after", "offset"}
	pageOptions       = []pageOption{
		{"limit", "a count"}, {"rev", ""}, {"after", "a token"}, {"offset", "a count"},
		{"by", "an order"}, {"prefix", "a prefix"}, {"novalues", ""},
		{"min", "a score"}, {"max", "a score"}, {"get", "the key of a hash"},
	}

	errNoPageLimit = errors.New("ERR LIMIT is required: expected LIMIT and the size of the page")
	errPageLimit   = errors.New("ERR LIMIT expects an integer that is 0 or more")
	errPageOffset  = errors.New("ERR OFFSET expects an integer that is 0 or more")
	errPageScore   = errors.New("ERR MIN and MAX expect a score, such as 1.5, (1.5 or -inf")
)

// mostQuotedOption bounds how much of a bad option an error repeats.
const mostQuotedOption = 64

// parse reads the options that follow the key.
func (q *pageQuery) parse(syntax *pageSyntax, args resp.Args) (err error) {
	*q = pageQuery{limit: -1, order: syntax.orders[0]}
	q.low, q.high = zset.ScoreCut{Score: math.Inf(-1)}, zset.ScoreCut{Score: math.Inf(1), After: true}
	var token []byte
	for seen := 0; len(args) > 0; {
		i := findPageOption(args[0])
		if i < 0 || !syntax.accepts(pageOptions[i].keyword) {
			return fmt.Errorf("ERR unknown option '%s': expected %s",
				quotable(args[0], mostQuotedOption), oneOf(slices.Concat(commonPageOptions, syntax.options)))
		}
		option := pageOptions[i]
		if seen&(1<<i) != 0 {
			return fmt.Errorf("ERR %s is given twice: expected each option at most once", strings.ToUpper(option.keyword))
		}
		seen, args = seen|1<<i, args[1:]
		var operand []byte
		if option.operand != "" {
			if len(args) == 0 {
				return fmt.Errorf("ERR %s expects %s after it", strings.ToUpper(option.keyword), option.operand)
			}
			operand, args = args[0], args[1:]
		}
		if option.keyword == "after" {
			token, q.resumed = operand, true
		} else if err := q.set(syntax, option.keyword, operand); err != nil {
			return err
		}
	}
	switch {
	case q.limit < 0:
		return errNoPageLimit
	case q.prefix != nil && (q.order == byAdded || q.order == byNatural):
		return syntax.errPrefixOrder(q.order)
	case q.resumed:
		q.after, err = q.decodeToken(token)
	}
	return err
}

func (q *pageQuery) set(syntax *pageSyntax, keyword string, operand []byte) (err error) {
	switch keyword {
	case "limit":
		q.limit, err = parseIntIn(operand, 0, math.MaxInt, errPageLimit)
	case "offset":
		q.offset, err = parseIntIn(operand, 0, math.MaxInt, errPageOffset)
	case "rev":
		q.reverse = true
	case "by":
		q.order, err = syntax.parseOrder(operand)
	case "prefix":
		q.prefix = operand
	case "novalues":
		q.namesOnly = true
	case "min":
		q.low, err = parsePageScore(operand, false)
	case "max":
		q.high, err = parsePageScore(operand, true)
	case "get":
		q.get = operand
	}
	return err
}

func parsePageScore(arg []byte, isHigh bool) (zset.ScoreCut, error) {
	cut, err := parseScoreCut(arg, isHigh)
	if err != nil {
		return cut, errPageScore
	}
	return cut, nil
}

func findPageOption(arg []byte) int {
	return slices.IndexFunc(pageOptions, func(o pageOption) bool { return is(arg, o.keyword) })
}

func (s *pageSyntax) accepts(keyword string) bool {
	return slices.Contains(commonPageOptions, keyword) || slices.Contains(s.options, keyword)
}

func (s *pageSyntax) parseOrder(arg []byte) (pageOrder, error) {
	for _, order := range s.orders {
		if strings.EqualFold(string(arg), order.String()) {
			return order, nil
		}
	}
	var names []string
	for _, order := range s.orders {
		names = append(names, order.String())
	}
	return 0, fmt.Errorf("ERR unknown order '%s': expected %s", quotable(arg, mostQuotedOption), oneOf(names))
}

func (s *pageSyntax) errPrefixOrder(given pageOrder) error {
	bytewise := byField
	if slices.Contains(s.orders, byMember) {
		bytewise = byMember
	}
	return fmt.Errorf("ERR PREFIX does not work with BY %s: expected BY %s", given, bytewise)
}

// oneOf lists two or more keywords as "A, B or C".
func oneOf(keywords []string) string {
	last := len(keywords) - 1
	return strings.ToUpper(strings.Join(keywords[:last], ", ")) + " or " + strings.ToUpper(keywords[last])
}

// window returns the ranks of the page among those that the filters selected,
// and whether another page follows. If the query is resumed, cut is the number
// of elements below its mark, counting the marked one only if it runs forward.
func (q *pageQuery) window(selected zset.Span, cut int) (ranks zset.Span, more bool) {
	rest := selected
	if cut = min(max(cut, rest.From), rest.To); q.resumed && q.reverse {
		rest.To = cut
	} else if q.resumed {
		rest.From = cut
	}
	return rest.Slice(q.offset, q.limit, q.reverse), q.limit > 0 && rest.Len()-q.offset > q.limit
}

// begin starts [next, total, items], where the given number of replies will be
// the items. last is the page's last element, or nil on the last page.
func (q *pageQuery) begin(w *resp.Writer, last *pageMark, total, replies int) {
	w.Array(3)
	if last == nil {
		w.Null()
	} else {
		q.writeToken(w, *last)
	}
	w.Int(total)
	w.Array(replies)
}

// finish is like begin, for items that have been written already, from start on.
func (q *pageQuery) finish(w *resp.Writer, start int, last *pageMark, total, replies int) {
	w.Insert(start, func() { q.begin(w, last, total, replies) })
}
