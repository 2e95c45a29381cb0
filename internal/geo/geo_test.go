package geo

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSearchFindsWhatIsInTheShapeOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	found := 0
	for range 3000 {
		size := math.Pow(10, 6*r.Float64())
		center := Point{(2*r.Float64() - 1) * maxLon, (2*r.Float64() - 1) * 75}
		shape := Shape{Center: center, HalfWidth: size, HalfHeight: size, Box: r.IntN(2) == 0}
		search, reach := NewSearch(shape), size/earthRadius/degree
		for range 50 {
			p := Point{math.Remainder(center.Lon+2*reach*r.NormFloat64(), 2*maxLon), center.Lat + reach*r.NormFloat64()}
			if !p.Valid() {
				continue
			}
			score, hits := p.Score(), 0
			for from, to := range search.Ranges {
				if _, inside := search.Measure(score); inside && from <= score && score < to {
					hits++
				}
			}
			p = At(score)
			inside := Distance(center, p) <= size
			if shape.Box {
				inside = max(Distance(p, Point{center.Lon, p.Lat}), Distance(p, Point{p.Lon, center.Lat})) <= size
			}
			if found += hits; hits > 1 || (hits == 1) != inside {
				t.Fatalf("%+v found %v %d times", shape, p, hits)
			}
		}
	}
	if found < 10000 {
		t.Errorf("only %d points were inside", found)
	}
}

func TestAnyScoreIsAValidPoint(t *testing.T) {
	for _, score := range []float64{0, -1, 0.5, 1 << 52, 1 << 63, 1e300, math.Inf(1), math.Inf(-1)} {
		if p := At(score); !p.Valid() {
			t.Errorf("%v is at %v", score, p)
		}
	}
}
