//go:build !linux

package admin

import "syscall"

// dependent leaves a child in its parent's process group, which is all that ties them here.
func dependent() *syscall.SysProcAttr { return nil }
