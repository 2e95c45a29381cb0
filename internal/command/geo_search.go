package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/geo"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/scratch"
	"github.com/riffledb/riffle/internal/types/zset"
)

var (
	errGeoMember = errors.New("ERR could not decode requested zset member")
	errGeoRadius = errors.New("ERR radius cannot be negative")
	errGeoBox    = errors.New("ERR height or width cannot be negative")
	errGeoAny    = errors.New("ERR the ANY argument requires COUNT argument")
)

// A geoCenter is a way to give the center of a search.
type geoCenter int

const (
	geoByPoint geoCenter = iota + 1
	geoByMember
)

// A geoForm is one of the commands that search.
type geoForm struct {
	// center is how GEORADIUS and its kin start. It is zero if options give the shape.
	center geoCenter
	stores bool
}

// A geoQuery is a search, and what to do with its results.
type geoQuery struct {
	source zset.ZSet
	shape  geo.Shape
	center geoCenter
	unit   float64 // Zero until the shape has a size.

	order int // 1 for the nearest first, and -1 for the farthest.
	count int
	any   bool

	withDist, withHash, withCoord bool

	target            []byte
	stores, storeDist bool
}

func (f geoForm) run(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	var q geoQuery
	rest := args[1:]
	if f.center == 0 && f.stores {
		q.target, q.stores, rest = rest[0], true, rest[1:]
	}
	if q.source, err = tx.ZSet(rest[0]); err != nil {
		return err
	}
	if rest, err = q.parseCircle(f.center, rest[1:]); err != nil {
		return err
	}
	for len(rest) > 0 {
		operands, err := q.parseOption(f, rest[0], rest[1:])
		if err != nil {
			return err
		}
		rest = rest[1+operands:]
	}
	if err := q.check(f, args[0]); err != nil {
		return err
	}
	found := geoMatches.Get()
	defer geoMatches.Put(found)
	if *found, err = q.find(tx, *found); err != nil {
		return err
	}
	if matches := q.arrange(*found); q.stores {
		q.store(tx, matches, w)
	} else {
		q.write(matches, w)
	}
	return nil
}

// parseCircle parses what GEORADIUS and its kin have before their options, and returns those.
func (q *geoQuery) parseCircle(center geoCenter, args resp.Args) (options resp.Args, err error) {
	switch {
	case center == geoByPoint:
		return args[4:], cmp.Or(q.parseCenter(center, args), q.parseSize(false, args[2:]))
	case center == geoByMember && q.source.Len() > 0:
		return args[3:], cmp.Or(q.parseCenter(center, args), q.parseSize(false, args[1:]))
	case center == geoByMember:
		return args[3:], nil
	}
	return args, nil
}

func (q *geoQuery) parseCenter(center geoCenter, args resp.Args) (err error) {
	if q.center = center; center == geoByPoint {
		q.shape.Center, err = parsePoint(args)
		return err
	}
	score, found := q.source.Find(args[0])
	if q.shape.Center = geo.At(score); !found && q.source.Len() > 0 {
		return errGeoMember
	}
	return nil
}

// parseSize parses a radius, or a width and a height, and then their unit.
func (q *geoQuery) parseSize(box bool, args resp.Args) (err error) {
	names, share, errNegative := []string{"radius"}, 1.0, errGeoRadius
	if box {
		names, share, errNegative = []string{"width", "height"}, 0.5, errGeoBox
	}
	var sizes [2]float64
	for i, name := range names {
		var ok bool
		if sizes[i], ok = number.ParseFloat(args[i]); !ok {
			return errors.New("ERR need numeric " + name)
		}
	}
	if min(sizes[0], sizes[1]) < 0 {
		return errNegative
	}
	q.unit, err = parseGeoUnit(args[len(names)])
	q.shape.Box, q.shape.HalfWidth, q.shape.HalfHeight = box, sizes[0]*q.unit*share, sizes[len(names)-1]*q.unit*share
	return err
}

// parseOption returns how many of the arguments that follow belong to the option.
func (q *geoQuery) parseOption(f geoForm, name []byte, rest resp.Args) (operands int, err error) {
	switch {
	case is(name, "withdist"):
		q.withDist = true
	case is(name, "withhash"):
		q.withHash = true
	case is(name, "withcoord"):
		q.withCoord = true
	case is(name, "any"):
		q.any = true
	case is(name, "asc"):
		q.order = 1
	case is(name, "desc"):
		q.order = -1
	case is(name, "count") && len(rest) > 0:
		if q.count, err = parseIntIn(rest[0], math.MinInt, math.MaxInt, nil); err == nil && q.count <= 0 {
			err = errNoCount
		}
		return 1, err
	case f.center == 0:
		return q.parseSearchOption(name, rest)
	case f.stores && len(rest) > 0 && (is(name, "store") || is(name, "storedist")):
		q.target, q.stores, q.storeDist = rest[0], true, is(name, "storedist")
		return 1, nil
	default:
		return 0, errSyntax
	}
	return 0, nil
}

func (q *geoQuery) parseSearchOption(name []byte, rest resp.Args) (operands int, err error) {
	switch {
	case is(name, "storedist") && q.stores:
		q.storeDist = true
		return 0, nil
	case is(name, "frommember") && len(rest) >= 1 && q.center != geoByPoint:
		return 1, q.parseCenter(geoByMember, rest)
	case is(name, "fromlonlat") && len(rest) >= 2 && q.center != geoByMember:
		return 2, q.parseCenter(geoByPoint, rest)
	case is(name, "byradius") && len(rest) >= 2 && !q.shape.Box:
		return 2, q.parseSize(false, rest)
	case is(name, "bybox") && len(rest) >= 3 && (q.unit == 0 || q.shape.Box):
		return 3, q.parseSize(true, rest)
	}
	return 0, errSyntax
}

func (q *geoQuery) check(f geoForm, name []byte) error {
	const noDetails = " is not compatible with WITHDIST, WITHHASH and WITHCOORD options"
	switch {
	case q.stores && q.details() > 0 && f.center == 0:
		return errors.New("ERR GEOSEARCHSTORE" + noDetails)
	case q.stores && q.details() > 0:
		return errors.New("ERR STORE option in GEORADIUS" + noDetails)
	case f.center == 0 && q.center == 0:
		return fmt.Errorf("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %s", name)
	case f.center == 0 && q.unit == 0:
		return fmt.Errorf("ERR exactly one of BYRADIUS and BYBOX can be specified for %s", name)
	case q.any && q.count == 0:
		return errGeoAny
	}
	return nil
}

// details returns how many things the reply tells about each member.
func (q *geoQuery) details() (n int) {
	for _, wanted := range [...]bool{q.withDist, q.withHash, q.withCoord} {
		if wanted {
			n++
		}
	}
	return n
}

// A geoMatch is keyed by the bits of its distance, which sort as that does.
type geoMatch = ordered.Keyed[geoMember]

type geoMember struct {
	entry.Entry
	found int // How many were found before it.
}

var geoMatches scratch.Pool[geoMatch]

// memberAt returns the member of match i, and starts loading one that is soon to follow.
func memberAt(matches []geoMatch, i int) (member []byte, score float64) {
	const ahead, reach = 16, 32
	if i+ahead < len(matches) {
		arena.PrefetchRange(arena.Ref(matches[i+ahead].Value.Entry), reach)
	}
	return zset.Split(matches[i].Value.Entry)
}

// distanceOf returns metres.
func distanceOf(m geoMatch) float64 { return math.Float64frombits(m.Key) }

// find appends the members that are in the shape.
func (q *geoQuery) find(tx *keyspace.Tx, matches []geoMatch) ([]geoMatch, error) {
	search, candidates, enough := geo.NewSearch(q.shape), 0, math.MaxInt
	if q.any {
		enough = q.count
	}
	for from, to := range search.Ranges {
		span := q.source.ByScore(zset.ScoreCut{Score: from}, zset.ScoreCut{Score: to})
		candidates += span.Len()
		if err := affordElements(min(candidates, enough)); err != nil {
			return matches, err
		}
		expectWork(tx, candidates)
		q.source.Walk(span, false, func(e entry.Entry) bool {
			if distance, inside := search.Measure(zset.Score(e)); inside {
				matches = append(matches, geoMatch{Key: math.Float64bits(distance), Value: geoMember{e, len(matches)}})
			}
			return len(matches) < enough
		})
		if len(matches) == enough {
			break
		}
	}
	return matches, nil
}

// arrange sorts and cuts the matches.
func (q *geoQuery) arrange(matches []geoMatch) []geoMatch {
	order, count := q.order, min(len(matches), cmp.Or(q.count, math.MaxInt))
	if order == 0 && q.count > 0 && !q.any {
		order = 1
	}
	byFinding := func(a, b geoMatch) int { return a.Value.found - b.Value.found }
	switch {
	case order == 0:
	case count < len(matches)/8:
		sortFirst(matches, count, func(a, b geoMatch) int { return cmp.Or(order*cmp.Compare(a.Key, b.Key), byFinding(a, b)) })
	default:
		ordered.SortByKey(matches, func(ties []geoMatch) {
			slices.SortFunc(ties, func(a, b geoMatch) int { return order * byFinding(a, b) })
		})
		if order < 0 {
			slices.Reverse(matches)
		}
	}
	return matches[:count]
}

func (q *geoQuery) write(matches []geoMatch, w *resp.Writer) {
	details := q.details()
	w.Array(len(matches))
	for i, m := range matches {
		if details > 0 {
			w.Array(1 + details)
		}
		member, score := memberAt(matches, i)
		w.Bulk(member)
		if q.withDist {
			writeDistance(w, distanceOf(m)/q.unit)
		}
		if q.withHash {
			w.Int64(int64(score))
		}
		if q.withCoord {
			writePoint(w, geo.At(score))
		}
	}
}

func (q *geoQuery) store(tx *keyspace.Tx, matches []geoMatch, w *resp.Writer) {
	result := zset.Of(tx.Scratch(object.ZSet))
	result.Fill(func(yield func([]byte, float64) bool) {
		for i, m := range matches {
			member, score := memberAt(matches, i)
			if q.storeDist {
				score = distanceOf(m) / q.unit
			}
			if !yield(member, score) {
				return
			}
		}
	})
	relayZSet(tx, q.target, result) // Another server's trigonometry may differ in the last digit.
	storeZSet(tx, q.target, result, w)
}
