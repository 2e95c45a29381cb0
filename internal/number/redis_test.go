package number

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

var oddTexts = []string{
	"", " ", " 1", "\v1", "1 ", "1\x00", "\x00", "1\x002", "+1", "-0", "00", "01", "-", ".", "-.5", "5.", "1..", "1_0",
	"1e", "1e+", "e5", "1E5", "+-1", "0x", "0x.", "0x.8", "0X1F", "0x1p", "0x1.8p-3", "0x1e2", "0xinf",
	"inf", "+INF", "-Infinity", "infi", "nan", "-NaN", "nan(1)", "0e999999999999999999999", "1e99999999999999999999",
	"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809",
	"18446744073709551615", "18446744073709551617", "4611686018427387904", "-4611686018427387904", "4611686018427388928",
	"1.7976931348623158e308", "1.7976931348623159e308", "2.4e-324", "2.5e-324", "0x1p-1075", "0x1.1p-1075",
	"2e308", "1e309", "1e-342", "10e-343", "7.0242", "2.000000000000000000e308", "2.0000000000000000000e308",
	"1.18973149535723176502e4932", "1.2e4932", "1.8e-4951", "1.9e-4951", "0x1p-16446", "0x3p-16447",
	"0.999999999999999999", "0.000003814697265625", "0.000011444091796875",
	"1." + strings.Repeat("3", maxExtendedLen-2), "1." + strings.Repeat("3", maxExtendedLen-1),
}

// sampleTexts returns the odd texts and n seeded ones, most of them numbers.
func sampleTexts(seed uint64, n int) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	pick := func(alphabet string, maxLen int) string {
		text := make([]byte, 1+r.IntN(maxLen))
		for i := range text {
			text[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(text)
	}
	const digits = "0123456789"
	forms := []func() string{
		func() string { return pick(digits, 21) },
		func() string { return pick(digits, 5) + "." + pick(digits, 4) },
		func() string { return pick(digits, 21) + "." + pick(digits, 21) },
		func() string { return pick(digits, 2) + "." + fmt.Sprintf("%019d", r.Uint64N(1e19)) },
		func() string { return pick("09", 3) + "." + pick("09", 25) },
		func() string { return fmt.Sprint(pick(digits, 19), "e", r.IntN(70)-45) },
		func() string { return fmt.Sprint(pick(digits, 30), "e", r.IntN(10_000)-5000) },
		func() string { return fmt.Sprint("0x", pick("08f", 18), ".", pick("018f", 18), "p", r.IntN(200)-130) },
		func() string { return fmt.Sprint(math.Float64frombits(r.Uint64() >> 1)) },
		func() string { return fmt.Sprint(math.Ldexp(1, r.IntN(2098)-1074)) },
		func() string { return fmt.Sprint(r.Float64() * math.Pow10(r.IntN(30)-10)) },
		func() string { return pick("0011.e+-xp ", 6) },
	}
	texts := slices.Clone(oddTexts)
	for range n {
		texts = append(texts, strings.Repeat("-", r.IntN(2))+forms[r.IntN(len(forms))]())
	}
	return texts
}

// agree checks that Redis answers got to the last of the commands if ok, and
// with an error otherwise.
func agree(t *testing.T, conn *redistest.Conn, got string, ok bool, commands ...[]string) {
	t.Helper()
	var pipeline string
	for _, command := range commands {
		pipeline += redistest.Encode(command...)
	}
	conn.SendRaw(pipeline)
	var want redistest.Reply
	for range commands {
		want = conn.Receive()
	}
	if ok == want.IsError() || ok && got != want.Text {
		t.Errorf("%.80q: got %.80q (valid: %v), want %.80q", commands, got, ok, want.Text)
	}
}

func TestIntegersAgreeWithRedis(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	for _, text := range sampleTexts(1, 2000) {
		n, ok := ParseInt([]byte(text))
		agree(t, conn, strconv.FormatInt(n, 10), ok, []string{"DEL", "n"}, []string{"INCRBY", "n", text})
	}
}

func TestScoresAgreeWithRedis(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	for _, text := range sampleTexts(2, 20_000) {
		f, ok := ParseFloat([]byte(text))
		agree(t, conn, string(AppendFloat(nil, f)), ok, []string{"DEL", "z"}, []string{"ZINCRBY", "z", text, "m"})
	}
}

func TestBoundsAgreeWithRedis(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	for _, text := range sampleTexts(3, 4000) {
		f, ok := ParseBound([]byte(text))
		agree(t, conn, "1", ok, []string{"ZADD", "z", fmt.Sprint(f), "m"}, []string{"ZCOUNT", "z", text, text})
	}
}

func TestExtendedAgreesWithRedis(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("Redis computes in 80 bits only on x86")
	}
	conn := redistest.Dial(t, redistest.StartRedis(t))
	texts := sampleTexts(4, 7000)
	for i, a := range texts {
		for _, b := range []string{"0", texts[(i+1)%len(texts)], "-" + a + "1"} {
			x, xOK := ParseExtended([]byte(a))
			y, yOK := ParseExtended([]byte(b))
			sum, finite := x.Add(y)
			agree(t, conn, string(sum.Append(nil)), xOK && yOK && finite,
				[]string{"SET", "x", a}, []string{"INCRBYFLOAT", "x", b})
		}
	}
}
