package command

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/geo"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	geoUnitSyntax   = "<M|KM|FT|MI>"
	geoOrderSyntax  = " [ASC|DESC] [COUNT count [ANY]]"
	geoWithSyntax   = " [WITHCOORD] [WITHDIST] [WITHHASH]"
	geoRadiusSyntax = " radius " + geoUnitSyntax + geoOrderSyntax + geoWithSyntax
	geoStoreSyntax  = " [STORE key|STOREDIST key]"
	geoSearchSyntax = " <FROMMEMBER member|FROMLONLAT longitude latitude> <BYRADIUS radius " + geoUnitSyntax +
		"|BYBOX width height " + geoUnitSyntax + ">" + geoOrderSyntax
)

var geoCommands = []Command{
	{
		Name: "GEOADD", Syntax: "key [NX|XX] [CH] longitude latitude member [longitude latitude member ...]",
		Summary: "Add places to a sorted set, or move them.",
		Arity:   -5, Keys: KeyAt(1, RW|Update), Member: 4, Flags: Write | DenyOOM | Brief, Run: runGeoAdd, Events: noEvent,
	},
	{
		Name: "GEOPOS", Syntax: "key [member [member ...]]",
		Summary: "Return the longitudes and latitudes of places.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Brief, Run: describePlaces(writePoint, (*resp.Writer).NullArray),
	},
	{
		Name: "GEOHASH", Syntax: "key [member [member ...]]",
		Summary: "Return the standard geohashes of places.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Brief, Run: describePlaces(writeGeohash, (*resp.Writer).Null),
	},
	{
		Name: "GEODIST", Syntax: "key member1 member2 [M|KM|FT|MI]",
		Summary: "Return the distance between two places.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Brief, Run: runGeoDist,
	},
	{
		Name: "GEOSEARCH", Syntax: "key" + geoSearchSyntax + geoWithSyntax,
		Summary: "Return the places in a circle or a box.",
		Arity:   -7, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: geoForm{}.run,
	},
	{
		Name: "GEOSEARCHSTORE", Syntax: "destination source" + geoSearchSyntax + " [STOREDIST]",
		Summary: "Store the places in a circle or a box, and return their number.",
		Arity:   -8, Keys: KeyAt(1, OW|Update).And(KeyAt(2, RO|Access)), Flags: Write | DenyOOM, Run: geoForm{stores: true}.run,
		Relay: relayedByHandler,
	},
	{
		Name: "GEORADIUS", Syntax: "key longitude latitude" + geoRadiusSyntax + geoStoreSyntax,
		Summary: "Return or store the places around a point. GEOSEARCH does more.",
		Arity:   -6, Keys: geoRadiusKeys(6), Flags: Write | DenyOOM, Run: geoForm{center: geoByPoint, stores: true}.run,
		Events: event("georadiusstore"), Relay: relayedByHandler,
	},
	{
		Name: "GEORADIUS_RO", Syntax: "key longitude latitude" + geoRadiusSyntax,
		Summary: "Return the places around a point. GEOSEARCH does more.",
		Arity:   -6, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: geoForm{center: geoByPoint}.run,
	},
	{
		Name: "GEORADIUSBYMEMBER", Syntax: "key member" + geoRadiusSyntax + geoStoreSyntax,
		Summary: "Return or store the places around another. GEOSEARCH does more.",
		Arity:   -5, Keys: geoRadiusKeys(5), Flags: Write | DenyOOM, Run: geoForm{center: geoByMember, stores: true}.run,
		Events: event("georadiusstore"), Relay: relayedByHandler,
	},
	{
		Name: "GEORADIUSBYMEMBER_RO", Syntax: "key member" + geoRadiusSyntax,
		Summary: "Return the places around another. GEOSEARCH does more.",
		Arity:   -5, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: geoForm{center: geoByMember}.run,
	},
}

var errGeoUnit = errors.New("ERR unsupported unit provided. please use M, KM, FT, MI")

// geoRadiusKeys declares a source, and the targets among the options from the given index on.
func geoRadiusKeys(options int) KeySpecs {
	specs := KeyAt(1, RO|Access)
	for _, keyword := range []string{"store", "storedist"} {
		specs = append(specs, KeySpec{
			First: options, Step: 1, Use: OW | Update, Keyword: strings.ToUpper(keyword),
			Locate: keyAfter(keyword, options, optionShape{"store", 1}, optionShape{"storedist", 1}),
		})
	}
	return specs
}

func parsePoint(args resp.Args) (p geo.Point, err error) {
	if p.Lon, err = parseFloat(args[0]); err != nil {
		return p, err
	}
	if p.Lat, err = parseFloat(args[1]); err != nil || p.Valid() {
		return p, err
	}
	pair := strings.NewReplacer("+Inf", "inf", "Inf", "inf").Replace(fmt.Sprintf("%f,%f", p.Lon, p.Lat))
	return p, errors.New("ERR invalid longitude,latitude pair " + pair)
}

// parseGeoUnit returns the metres in a unit.
func parseGeoUnit(arg []byte) (float64, error) {
	i := wordIndex(arg, "m", "km", "ft", "mi")
	if i < 0 {
		return 0, errGeoUnit
	}
	return [...]float64{1, 1000, 0.3048, 1609.34}[i], nil
}

func writePoint(w *resp.Writer, p geo.Point) {
	w.Array(2)
	w.Double(p.Lon)
	w.Double(p.Lat)
}

func writeGeohash(w *resp.Writer, p geo.Point) {
	text := p.Geohash()
	w.Bulk(text[:])
}

// writeDistance writes four decimals.
func writeDistance(w *resp.Writer, distance float64) {
	const scale = 10000
	var room [24]byte
	n := int64(math.RoundToEven(distance * scale))
	text := strconv.AppendInt(room[:0], n/scale, 10)
	point := len(text)
	text = strconv.AppendInt(text, scale+n%scale, 10) // The point replaces the leading 1.
	text[point] = '.'
	w.Bulk(text)
}

func runGeoAdd(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var options zAddOptions
	places := args[2:]
	for ; len(places) > 0 && zAddOption(places[0])&(zAddNX|zAddXX|zAddCH) != 0; places = places[1:] {
		options |= zAddOption(places[0])
	}
	if len(places) == 0 || len(places)%3 != 0 || options.has(zAddNX|zAddXX) {
		return errSyntax
	}
	var room [16]float64
	scores := room[:0]
	for i := 0; i < len(places); i += 3 {
		p, err := parsePoint(places[i:])
		if err != nil {
			return err
		}
		scores = append(scores, p.Score())
	}
	return options.add(tx, args[1], scores, places[2:], 3, w)
}

func describePlaces(write func(*resp.Writer, geo.Point), missing func(*resp.Writer)) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		z, err := tx.ZSet(args[1])
		if err != nil {
			return err
		}
		expectWork(tx, len(args))
		w.Array(len(args) - 2)
		for _, member := range args[2:] {
			if score, found := z.Find(member); found {
				write(w, geo.At(score))
			} else {
				missing(w)
			}
		}
		return nil
	}
}

func runGeoDist(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	unit := 1.0
	if len(args) > 5 {
		return errSyntax
	}
	if len(args) == 5 {
		if unit, err = parseGeoUnit(args[4]); err != nil {
			return err
		}
	}
	z, err := tx.ZSet(args[1])
	if err != nil {
		return err
	}
	from, foundFrom := z.Find(args[2])
	if to, foundTo := z.Find(args[3]); foundFrom && foundTo {
		writeDistance(w, geo.Distance(geo.At(from), geo.At(to))/unit)
	} else {
		w.Null()
	}
	return nil
}
