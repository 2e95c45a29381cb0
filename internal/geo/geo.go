// Package geo puts places on Earth in one order, so that a sorted set can index
// them, and measures between them.
//
// Longitude and latitude are each cut into 2^26 steps. A score interleaves the
// bits of the two step numbers, so every cell of every coarser grid is one range
// of scores. The grid and the Earth's radius are Redis's, as are therefore the
// scores. Conversions to float64 keep compilers from fusing operations, which
// would change last digits on some machines.
package geo

import "math"

const (
	maxLon, maxLat = 180, 85.05112878 // The limits of the web's Mercator maps.
	gridBits       = 26
	gridSize       = 1 << gridBits

	earthRadius = 6372797.560856 // In metres.
	degree      = math.Pi / 180
)

// A Point is a place, in degrees.
type Point struct{ Lon, Lat float64 }

// Valid reports whether p is on the grid.
func (p Point) Valid() bool { return math.Abs(p.Lon) <= maxLon && math.Abs(p.Lat) <= maxLat }

// Score returns the score of a valid point.
func (p Point) Score() float64 { return float64(interleave(step(p.Lon, maxLon), step(p.Lat, maxLat))) }

// Bits returns the integer that a score stands for. A set may hold any score.
func Bits(score float64) uint64 {
	switch {
	case score < 0:
		return uint64(int64(max(score, math.MinInt64)))
	case score < 1<<64:
		return uint64(score)
	}
	return 0
}

// At returns the middle of the smallest cell that has the given score.
func At(score float64) Point { return middleOf(deinterleave(Bits(score))) }

func middleOf(x, y uint32) Point { return Point{middle(x, maxLon), middle(y, maxLat)} }

// Geohash returns p in the standard notation, whose grid reaches the poles.
// The last letter is there for length, and says nothing.
func (p Point) Geohash() (text [11]byte) {
	const alphabet = "0123456789bcdefghjkmnpqrstuvwxyz"
	code := interleave(step(p.Lon, maxLon), step(p.Lat, 90))
	for i := range 10 {
		text[i] = alphabet[code>>(2*gridBits-5*(i+1))%32]
	}
	text[10] = alphabet[0]
	return text
}

// step returns the step of an axis from -limit to limit in which an angle lies.
// The limit itself lies in one beyond the last.
func step(angle, limit float64) uint32 { return uint32((angle + limit) / (2 * limit) * gridSize) }

// edge returns the angle at which a step starts.
func edge(step uint32, limit float64) float64 {
	return float64(float64(step)/gridSize*(2*limit)) - limit
}

func middle(step uint32, limit float64) float64 {
	if step >= gridSize {
		return limit
	}
	return (edge(step, limit) + edge(step+1, limit)) / 2
}

func interleave(x, y uint32) uint64 { return spread(x)<<1 | spread(y) }

func deinterleave(code uint64) (x, y uint32) { return squeeze(code >> 1), squeeze(code) }

func spread(n uint32) uint64 {
	w := uint64(n)
	w = (w | w<<16) & 0x0000ffff0000ffff
	w = (w | w<<8) & 0x00ff00ff00ff00ff
	w = (w | w<<4) & 0x0f0f0f0f0f0f0f0f
	w = (w | w<<2) & 0x3333333333333333
	return (w | w<<1) & 0x5555555555555555
}

func squeeze(w uint64) uint32 {
	w &= 0x5555555555555555
	w = (w | w>>1) & 0x3333333333333333
	w = (w | w>>2) & 0x0f0f0f0f0f0f0f0f
	w = (w | w>>4) & 0x00ff00ff00ff00ff
	w = (w | w>>8) & 0x0000ffff0000ffff
	return uint32(w | w>>16)
}

func radians(angle float64) float64 { return float64(angle * degree) }

// Distance returns the metres between two points, along a great circle.
func Distance(p, q Point) float64 { return haversine(p, q, math.Cos(radians(p.Lat))) }

// haversine is Distance for a caller who knows the cosine of p's latitude.
func haversine(p, q Point, cosLat float64) float64 {
	across := math.Sin((radians(q.Lon) - radians(p.Lon)) / 2)
	if across == 0 {
		return meridianDistance(p, q)
	}
	along := math.Sin((radians(q.Lat) - radians(p.Lat)) / 2)
	chord := float64(along*along) + float64(cosLat*math.Cos(radians(q.Lat))*across*across)
	return 2 * earthRadius * asin(math.Sqrt(min(chord, 1)))
}

func meridianDistance(p, q Point) float64 {
	return earthRadius * math.Abs(radians(q.Lat)-radians(p.Lat))
}

// asin sums the series for distances up to 400 km, where that is both quicker
// and closer than math.Asin.
func asin(x float64) float64 {
	if x > 1.0/32 {
		return math.Asin(x)
	}
	sum := 0.0
	for _, coefficient := range [...]float64{63.0 / 2816, 35.0 / 1152, 5.0 / 112, 3.0 / 40, 1.0 / 6} {
		sum = float64((sum + coefficient) * float64(x*x))
	}
	return x + float64(x*sum)
}
