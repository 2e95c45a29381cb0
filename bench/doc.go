// Bench compares Redis-compatible servers side by side and prints Markdown.
//
//	go run ./bench [flags] [server binary ...]
//
// Without arguments it builds Riffle and compares it with the redis-server and
// valkey-server on PATH. The first server is the subject: each ratio is its
// figure against the best of the others, and above 1 means that it is ahead.
//
// # Method
//
// The servers share one core and the load has another; they talk over loopback
// TCP. After a warm-up round the servers take turns in short rounds, so that a
// drift in the machine's speed touches all alike, and medians are reported.
//
// The main figure is operations per second of the server's CPU time, over all
// its threads, including whatever it goes on doing after the round's last
// reply. Unlike wall-clock throughput, that holds when the load generator is
// the slower side. Latencies are round trips of a whole pipeline.
//
// Requests are built beforehand, visit every item in random order, and are the
// same bytes for each server. Every reply is checked against a digest of the
// expected one.
//
// Sizes and peaks of memory are measured once, and the Stress group has no
// warm-up round. A worst wait is the longest that another client's GET took in
// a round, so anything else that runs on the servers' core adds to it.
//
// # The sweep
//
// With -sweep it times every data command instead, on values of 10 elements, of
// a hundredth of -items and of a tenth. The servers' replies must agree with
// one another. A summary of the ratios, and of how costs grow, follows the rows.
//
// # Profiles
//
// With -hold only the subject runs, for a profiler to attach to. With -profile
// too, Riffle profiles itself; that is how cmd/riffle/default.pgo is made.
//
// It runs on Linux and needs two cores.
package main
