package main

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestOrdersAreShownNewestFirst(t *testing.T) {
	const want = `Page 7 of 51: orders 885 to 866, of 1005
Page 1: orders 1005 to 986, of 1005
Page 2: orders 985 to 966, of 1006
Page 51: orders 5 to 1, of 1055
Saw 1005 orders, while 50 more arrived.
`
	addr := servertest.Start(t).Addr
	var out strings.Builder
	if err := run(t.Context(), addr, 1005, 7, &out); err != nil || out.String() != want {
		t.Errorf("error %v, output:\n%s", err, &out)
	}
	if left := redistest.Dial(t, addr).Do("DBSIZE").Text; left != "0" {
		t.Errorf("%s keys are left behind", left)
	}
}
