package console

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/riffledb/riffle/internal/client"
)

const metricPrefix = "riffle_"

// serveMetrics shows what the user could learn from INFO and, if allowed, from
// LATENCY HISTOGRAM and CLUSTER INFO. Nothing is collected between scrapes.
func (c *Console) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	conn, err := c.connect(r)
	if err != nil {
		return err
	}
	defer conn.close()
	conn.In.MaxText = 0
	info, err := conn.Do("INFO", "everything")
	if err != nil {
		return err
	}
	if conn.inCluster() {
		if cluster, err := conn.Do("CLUSTER", "INFO"); err == nil {
			info.Text += cluster.Text
		}
	}
	var s scrape
	fields := parseInfo(info.Text)
	s.addInfo(fields)
	if histograms, err := conn.Do("LATENCY", "HISTOGRAM"); err == nil {
		s.addHistograms(histograms, fields)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
	return nil
}

// A scrape is a collector of metrics that have been read already.
type scrape []prometheus.Metric

func (scrape) Describe(chan<- *prometheus.Desc) {}

func (s scrape) Collect(metrics chan<- prometheus.Metric) {
	for _, m := range s {
		metrics <- m
	}
}

// add leaves out a value that is no number, and a label that is not UTF-8.
func (s *scrape) add(m metric, text string, labels prometheus.Labels) {
	value, err := strconv.ParseFloat(text, 64)
	if m.one != "" {
		if value, err = 0, nil; text == m.one {
			value = 1
		}
	}
	if err != nil {
		return
	}
	if m.micros {
		value /= 1e6
	}
	kind := prometheus.GaugeValue
	if strings.HasSuffix(m.name, "_total") {
		kind = prometheus.CounterValue
	}
	if made, err := prometheus.NewConstMetric(prometheus.NewDesc(metricPrefix+m.name, m.help, nil, labels), kind, value); err == nil {
		*s = append(*s, made)
	}
}

func (s *scrape) addInfo(fields map[string]string) {
	for name, value := range fields {
		for _, family := range families {
			if label, ok := strings.CutPrefix(name, family.prefix); ok {
				s.addAll(family.metrics, parseList(value), prometheus.Labels{family.label: label})
			}
		}
	}
	s.addAll(plainMetrics, fields, nil)
	s.add(buildInfo, "1", prometheus.Labels{"version": fields["riffle_version"], "mode": fields["redis_mode"]})
}

func (s *scrape) addAll(metrics []metric, fields map[string]string, labels prometheus.Labels) {
	for _, m := range metrics {
		if value, ok := fields[m.field]; ok {
			s.add(m, value, labels)
		}
	}
}

func parseInfo(info string) map[string]string { return parseFields(info, "\r\n", ":") }
func parseList(list string) map[string]string { return parseFields(list, ",", "=") }

func parseFields(text, between, assignment string) map[string]string {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, between) {
		name, value, _ := strings.Cut(field, assignment)
		fields[name] = value
	}
	return fields
}

// The server's buckets end at powers of two nanoseconds, which it reports in
// whole microseconds, and only where there are calls. Prometheus needs the same
// buckets every time: these are every other one, from 1 µs to 4 s.
const firstBucket, lastBucket = 1 << 10, 1 << 32

func (s *scrape) addHistograms(commands client.Reply, info map[string]string) {
	desc := prometheus.NewDesc(metricPrefix+"command_duration_seconds", "How long commands ran.", []string{"command"}, nil)
	for pair := range slices.Chunk(commands.Items, 2) {
		name, histogram := pair[0].Text, pair[1]
		buckets := map[float64]uint64{}
		for nanos := int64(firstBucket); nanos <= lastBucket; nanos *= 4 {
			buckets[float64(nanos)/1e9] = callsWithin(histogram.Field("histogram_usec"), nanos/1000)
		}
		micros, _ := strconv.ParseFloat(parseList(info["cmdstat_"+name])["usec"], 64) // 0 for a call since INFO.
		*s = append(*s, prometheus.MustNewConstHistogram(desc, uint64(histogram.Field("calls").Int()), micros/1e6, buckets, name))
	}
}

func callsWithin(cumulative client.Reply, micros int64) (calls uint64) {
	for bucket := range slices.Chunk(cumulative.Items, 2) {
		if bucket[0].Int() <= micros {
			calls = uint64(bucket[1].Int())
		}
	}
	return calls
}
