// Package difftest holds the differential test, which sends the same random
// commands to Riffle and to real Redis and requires the same replies and data.
//
// A failure prints its seed, and the few commands that it takes to reproduce.
// To search longer, or to repeat one seed of one family:
//
//	go test ./internal/difftest -seeds 500
//	go test ./internal/difftest -seed 17 -seeds 1 -run 'TestAgainstRedis/.*/hash'
//
// A family of commands joins with one file, such as hash_test.go, that gives
// templates for its commands and says where Redis leaves the reply open. A test
// fails if Riffle has a command that no family generates.
package difftest
