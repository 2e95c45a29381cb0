//go:build linux

package main

import (
	"bytes"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"
)

var unreadRows = group(stressGroup,
	row{name: "1M replies of 1 KB never read: memory taken", data: empty, unit: totalBytes, spoils: true, workload: gauge(takenByUnreadReplies)},
)

// takenByUnreadReplies returns how far a server grows for a client that sends GETs and reads nothing.
func takenByUnreadReplies(o *options, s *server) (float64, error) {
	const key = "k"
	if _, err := s.do("SET", key, strings.Repeat("v", 1<<10)); err != nil {
		return 0, err
	}
	before, err := s.footprint()
	if err != nil {
		return 0, err
	}
	c, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)))
	if err != nil {
		return 0, err
	}
	defer c.Close()
	peak, err := peakDuring(func() error {
		err := c.SetWriteDeadline(time.Now().Add(patience))
		if err == nil {
			_, err = c.Write(bytes.Repeat(new(request).add("GET", key).data, o.items))
		}
		_, unsettled := s.settledCPUTime()
		return errors.Join(err, unsettled)
	}, func() (int, error) { return s.growthSince(before) })
	return float64(peak), err
}
