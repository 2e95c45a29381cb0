//go:build !amd64

package chrono

func cycles() int64 { return 0 }

func cyclesAreSteady() bool { return false }
