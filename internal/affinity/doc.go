// Package affinity lets benchmarks choose their cores, on Linux.
package affinity
