// Package simulation tests a cluster of whole servers on a simulated network,
// disks and clock, and has porcupine check that what clients saw is linearizable.
//
//	go test ./internal/clustertest/simulation -run 'TestSimulation$' -seed 1 -seeds 1000 -timeout 1h
//
// A seed fixes the shape of the cluster, the series of faults and their times,
// and each client's series of requests. It does not fix the order in which the Go
// runtime runs goroutines, Raft's election timeouts, the members' ids, or so which
// member a fault aimed at a leader hits. A failing seed is therefore likely, not
// sure, to fail again: repeat it with -count. A failure prints the faults, the
// servers' logs and the history.
package simulation
