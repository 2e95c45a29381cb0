package command

import (
	"testing"

	"pgregory.net/rapid"
)

func TestLCSChoicesAreThoseOfTheWholeTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.ByteMax(rapid.SampledFrom([]byte{1, 3, 40}).Draw(t, "highest letter"))
		draw := func(name string) []byte {
			length := rapid.SampledFrom([]int{0, 1, 9, 63, 64, 65, 200}).Draw(t, "length")
			return rapid.SliceOfN(letters, length, length).Draw(t, name)
		}
		a, b := draw("a"), draw("b")
		choices, above := chooseLCS(a, b), make([]int, len(b)+1)
		for i := range a {
			row := make([]int, len(b)+1)
			for j := range b {
				if row[j+1] = max(above[j+1], row[j]); a[i] == b[j] {
					row[j+1] = above[j] + 1
				} else if choices.skipsA(i, j) != (above[j+1] > row[j]) {
					t.Fatalf("the choice at %d, %d is wrong", i, j)
				}
			}
			above = row
		}
	})
}
