package command

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

var clusterScanCommand = Command{
	Name: "CLUSTERSCAN", Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type] [SLOT slot]",
	Summary: "Return the next keys of a walk through the whole cluster.",
	Arity:   -2, ShardChannels: KeyAt(1, NotKey), Flags: ReadOnly | Stepwise, Categories: AtKeyspace, Serve: inCluster(serveClusterScan),
}

var (
	errClusterCursor = errors.New("ERR Invalid cursor")
	errCursorSlot    = errors.New("ERR Cursor slot mismatch with SLOT argument")
	errTwoSlots      = errors.New("ERR SLOT option can only be specified once")
)

// A cursor of CLUSTERSCAN is "0-{tag}-n": the position that lies n after the start
// of the tag's slot. It is routed as a key would be. Every member orders keys
// alike, so the position means the same wherever the slot has gone. Valkey puts
// its hash seed's fingerprint first, and starts the slot again if that differs.

func parseClusterCursor(arg []byte) (keyspace.Position, error) {
	fingerprint, rest, _ := bytes.Cut(arg, []byte("-{"))
	tag, digits, _ := bytes.Cut(rest, []byte("}-"))
	offset, err := strconv.ParseUint(string(digits), 10, 64)
	ours := isByte(fingerprint, '0')
	if err != nil || len(tag) == 0 || ours && offset >= uint64(keyspace.SlotStart(1)) {
		return 0, errClusterCursor
	}
	if !ours {
		offset = 0
	}
	return keyspace.SlotStart(slot.Of(arg)) + keyspace.Position(offset), nil
}

func writeClusterCursor(w *resp.Writer, at, end keyspace.Position) {
	if at >= end {
		w.BulkString("0")
	} else {
		w.BulkString(fmt.Sprintf("0-{%s}-%d", at.Slot().Tag(), at-keyspace.SlotStart(at.Slot())))
	}
}

// parseClusterScan reads the options into p, and returns the positions that they select.
func parseClusterScan(p *page, options resp.Args) (start, end keyspace.Position, slotGiven bool, err error) {
	var rest resp.Args
	for end = keyspace.End; len(options) > 0; options = options[min(2, len(options)):] {
		if len(options) == 1 || !is(options[0], "slot") {
			rest = append(rest, options[:min(2, len(options))]...)
			continue
		}
		if slotGiven {
			return 0, 0, false, errTwoSlots
		}
		only, err := parseSlot(options[1], errSlotRange)
		if err != nil {
			return 0, 0, false, err
		}
		start, end, slotGiven = keyspace.SlotStart(only), keyspace.SlotStart(only+1), true
	}
	return start, end, slotGiven, p.parse(rest, object.None)
}

func serveClusterScan(s *Session, args resp.Args, w *resp.Writer) (err error) {
	var from keyspace.Position
	begins := isByte(args[1], '0')
	if !begins {
		if from, err = parseClusterCursor(args[1]); err != nil {
			return err
		}
	}
	p := page{session: s}
	start, end, slotGiven, err := parseClusterScan(&p, args[2:])
	if err != nil {
		return err
	}
	if slotGiven && !begins && from.Slot() != start.Slot() {
		return errCursorSlot
	}
	if only, ok := slotOfPrefix(p.pattern.Prefix()); ok {
		start, end = max(start, keyspace.SlotStart(only)), min(end, keyspace.SlotStart(only+1))
	}
	mark, next := w.Len(), max(from, start)
	// The first call may come to any member, so it only says where to begin.
	if !begins && start <= from && from < end {
		next, err = p.scanHomeSlots(from, end, w)
	}
	w.Insert(mark, func() {
		w.Array(2)
		writeClusterCursor(w, next, end)
		w.Array(p.found)
	})
	return err
}

// scanHomeSlots scans no further than the member's slots run without a gap.
func (p *page) scanHomeSlots(from, end keyspace.Position, w *resp.Writer) (next keyspace.Position, err error) {
	s, mark := p.session, w.Len()
	v := s.worker.view // That by which the request was routed.
	end = min(end, keyspace.SlotStart(v.RunFrom(from.Slot()).Last+1))
	if f := v.Fence(); f != nil && f.First > from.Slot() {
		end = min(end, keyspace.SlotStart(f.First))
	}
	next, err = p.scanKeys(from, end, w)
	// The scan holds no lock between its steps. If slots left meanwhile, it is to be made again.
	if now := s.cluster.View(); rowVersion(now) != rowVersion(v) || now.Leading != v.Leading {
		w.Truncate(mark)
		p.found, next = 0, from
	}
	return next, err
}
