package geo

import (
	"math"
	"slices"
)

// A Shape is a circle or a box around a valid point.
type Shape struct {
	Center Point
	// HalfWidth and HalfHeight are in metres. For a circle, both are its radius.
	HalfWidth, HalfHeight float64
	Box                   bool
}

// A Search finds the scores that lie in a shape.
type Search struct {
	Shape
	cosLat float64
	// xs and ys are steps outside which nothing is in the shape.
	xs, ys steps
}

// steps is an inclusive range on one axis.
type steps struct{ low, high uint32 }

func (s steps) has(step uint32) bool { return s.low <= step && step <= s.high }

// NewSearch prepares a search of shape.
func NewSearch(shape Shape) Search {
	s, c := Search{Shape: shape, cosLat: math.Cos(radians(shape.Center.Lat))}, shape.Center
	latReach, lonReach := s.HalfHeight/earthRadius/degree, 2.0*maxLon
	// A given width spans the most longitude at the latitude nearest to a pole.
	narrowest := math.Cos(radians(min(math.Abs(c.Lat)+latReach, maxLat)))
	if sine := math.Sin(min(s.HalfWidth/earthRadius, math.Pi)/2) / narrowest; sine < 0.5 {
		lonReach = 2 * asin(sine) / degree
	}
	s.xs, s.ys = stepsAround(c.Lon, lonReach, maxLon), stepsAround(c.Lat, latReach, maxLat)
	if s.xs.low == 0 || s.xs.high >= gridSize {
		s.xs = steps{0, 2 * gridSize} // The shape may go on at the other end of the axis.
	}
	return s
}

func stepsAround(angle, reach, limit float64) steps {
	reach += limit / gridSize // Half a step outweighs any rounding.
	s := steps{step(max(angle-reach, -limit), limit), step(min(angle+reach, limit), limit)}
	if s.high == gridSize {
		s.high = 2 * gridSize // Every step beyond the last stands for the limit.
	}
	return s
}

// Measure returns the metres from the center to the point with the given score,
// if that is in the shape.
func (s *Search) Measure(score float64) (distance float64, inside bool) {
	x, y := deinterleave(Bits(score))
	if !s.xs.has(x) || !s.ys.has(y) {
		return 0, false
	}
	p := middleOf(x, y)
	if s.Box && (meridianDistance(s.Center, p) > s.HalfHeight || Distance(p, Point{s.Center.Lon, p.Lat}) > s.HalfWidth) {
		return 0, false
	}
	distance = haversine(s.Center, p, s.cosLat)
	return distance, s.Box || distance <= s.HalfWidth
}

// A cell is a square of the grid: its corner, and the steps along its side.
type cell struct{ x, y, side uint32 }

// moved returns a neighbour. Both axes wrap around.
func (c cell) moved(east, north int) cell {
	if east != 0 {
		c.x = (c.x + uint32(east)*c.side) % gridSize
	}
	if north != 0 {
		c.y = (c.y + uint32(north)*c.side) % gridSize
	}
	return c
}

// neighbours are in the order in which an unsorted reply lists their members.
var neighbours = [...]struct{ east, north int }{{0, 0}, {0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {-1, 1}, {1, -1}, {-1, -1}}

// Ranges yields half-open ranges of scores that cover the shape and do not overlap.
// They are the center's cell and its neighbours, each cut down to the shape's bounds.
func (s *Search) Ranges(yield func(from, to float64) bool) {
	home, seen := s.homeCell(), make([]cell, 0, len(neighbours))
	for _, n := range neighbours {
		c := home.moved(n.east, n.north)
		if slices.Contains(seen, c) {
			continue
		}
		seen = append(seen, c)
		west, east := max(c.x, s.xs.low), min(c.x+c.side-1, s.xs.high)
		south, north := max(c.y, s.ys.low), min(c.y+c.side-1, s.ys.high)
		if west <= east && south <= north && !yield(float64(interleave(west, south)), float64(interleave(east, north)+1)) {
			return
		}
	}
}

// homeCell returns the cell around the center that is large enough for its
// neighbours to cover the shape. Its size decides the order of an unsorted reply.
func (s *Search) homeCell() cell {
	x, y := step(s.Center.Lon, maxLon), step(s.Center.Lat, maxLat)
	cellOf := func(side uint32) cell { return cell{x &^ (side - 1), y &^ (side - 1), side} }
	level := s.roughLevel()
	home := cellOf(gridSize >> level)
	if level > 1 && !s.isCoveredFrom(home) {
		return cellOf(2 * home.side)
	}
	return home
}

// roughLevel returns how often the map can be halved before a cell is too small.
func (s *Search) roughLevel() int {
	const halfEquator = 20037726.37
	reach, level := s.HalfWidth, -1
	if s.Box {
		reach = math.Hypot(s.HalfWidth, s.HalfHeight)
	}
	if reach == 0 {
		return gridBits
	}
	for ; reach < halfEquator; reach *= 2 {
		level++
	}
	for _, narrower := range [...]float64{66, 80} {
		if math.Abs(s.Center.Lat) > narrower {
			level--
		}
	}
	return min(max(level, 1), gridBits)
}

func (s *Search) isCoveredFrom(home cell) bool {
	c, latReach := s.Center, s.HalfHeight/earthRadius/degree
	lonReach := s.HalfWidth / earthRadius / math.Cos(radians(math.Abs(c.Lat)+latReach)) / degree
	low, high := home.moved(-1, -1), home.moved(1, 1)
	return edge(low.x, maxLon) <= c.Lon-lonReach && c.Lon+lonReach <= edge(high.x+high.side, maxLon) &&
		edge(low.y, maxLat) <= c.Lat-latReach && c.Lat+latReach <= edge(high.y+high.side, maxLat)
}
