package replica_test

import "testing"

func TestAReceiptThatThePrimaryForgotIsReplaced(t *testing.T) {
	primary := riffle(t, "--repl-diskless-sync-delay", "0")
	replica := riffle(t, "--stream-idmp-maxsize", "200").follow(primary)
	primary.expect("XADD s IDMP ann first * f v", "-")
	for i := range 100 {
		primary.Do("XADD", "s", "IDMP", "ann", string(rune('A'+i)), "*", "f", "v")
	}
	primary.expect("XADD s IDMP ann first * f v; XLEN s", "102")
	replica.catchUp(primary)
	replica.expect("XLEN s", "102")
}
