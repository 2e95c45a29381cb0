package admin

import "syscall"

// dependent makes a child end with its parent, even one that is killed. In a
// group of its own, it does not also get the terminal's Ctrl-C.
func dependent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
