package difftest

import (
	"slices"
	"strconv"
	"strings"
)

const (
	geoShape   = " <FROMMEMBER town|FROMLONLAT lon lat> <BYRADIUS size unit|BYBOX size size unit>"
	geoOrder   = " [ASC|DESC] [COUNT count [ANY]]"
	geoDetails = " [WITHCOORD] [WITHDIST] [WITHHASH]"
)

// Other families leave these keys alone: their scores would put many members
// in one place, and the order of those is open.
var _ = register(family{
	name: "geo",
	templates: []string{
		"GEOADD map [NX|XX] [CH] lon lat town [lon lat town ...]",
		"GEOADD map" + strings.Repeat(" lon lat town", 30),
		"GEOPOS map [town ...]",
		"GEOHASH map [town ...]",
		"GEODIST map town town [unit]",
		"GEOSEARCH map" + geoShape + geoOrder + geoDetails,
		"GEOSEARCH map" + geoShape,
		"GEOSEARCHSTORE map map" + geoShape + geoOrder,
		"GEOSEARCHSTORE distances map" + geoShape + geoOrder + " STOREDIST",
		"GEORADIUS map lon lat size unit" + geoOrder + geoDetails,
		"GEORADIUS map lon lat size unit" + geoOrder + " <STORE map|STOREDIST distances>",
		"GEORADIUS_RO map lon lat size unit" + geoOrder + geoDetails,
		"GEORADIUSBYMEMBER map town size unit" + geoOrder + " [WITHDIST] [STORE map]",
		"GEORADIUSBYMEMBER_RO map town size unit" + geoOrder + geoDetails,
	},
	words: vocabulary{
		"map":       func(g *generator) string { return "geo" + g.between(0, 3) },
		"distances": oneOf("distances"),
		"town":      func(g *generator) string { return "t" + pick(g, g.between(0, 9), g.between(0, 300)) },
		"lon":       func(g *generator) string { return angleNear(g, pick(g, 0.0, 13, 13, 179.9, -179.9), 180) },
		"lat":       func(g *generator) string { return angleNear(g, pick(g, 0.0, 38, 38, -70, 84), 85.05) },
		"size":      func(g *generator) string { return g.between(0, pick(g, 30, 300, 3000, 30000)) },
		"unit":      oneOf("km", "km", "KM", "mi", "m", "ft"),
	},
	rules: map[string]rule{"GEOSEARCHSTORE": storedDistances, "GEORADIUS": storedDistances},
})

// storedDistances deletes what STOREDIST stored, whose last digit depends on
// the C library. So it must go nowhere else, nor be followed within a block.
var storedDistances = rule{
	avoid: func(args []string) bool {
		target := 1
		if !strings.EqualFold(args[0], "GEOSEARCHSTORE") {
			target = len(args) - 1
		}
		return hasWord(args, "STOREDIST") && slices.Index(args, "distances") != target
	},
	neverQueued: true,
	then:        func([]string) []string { return []string{"DEL", "distances"} },
}

func angleNear(g *generator, center, limit float64) string {
	for {
		if angle := center + g.NormFloat64()*pick(g, 0.1, 2, 50); -limit < angle && angle < limit {
			return strconv.FormatFloat(angle, 'f', 7, 64)
		}
	}
}
