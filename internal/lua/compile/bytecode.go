// Package compile turns Lua source into code for a register machine.
//
// The machine trusts this code and checks no register or constant index, so
// it must never run code from anywhere else.
package compile

import (
	"cmp"
	"slices"
)

// Op is an operation. Below, A, B and C stand for the registers that an
// instruction's fields name, a, b and c for the fields themselves, and K[x]
// for a constant. A jump goes c instructions on from the next one.
type Op uint8

// The operations.
const (
	Move       Op = iota // A = B
	LoadK                // A = K[c]
	LoadNil              // b registers from A on = nil
	LoadBool             // A = flag; jump
	GetUpvalue           // A = upvalue b
	SetUpvalue           // upvalue b = A
	GetGlobal            // A = _G[K[c]]
	SetGlobal            // _G[K[c]] = A
	GetIndex             // A = B[C]
	GetItem              // A = B[c], where c > 0
	GetField             // A = B[K[c]], where K[c] is a string
	SetIndex             // A[C] = B
	SetField             // A[K[c]] = B, where K[c] is a string
	Method               // A, A+1 = B[K[c]], B
	NewTable             // A = a table with room for c items and 2^(b-1) fields
	SetItems             // A[c+1...] = the b values after A, and the open values if flag

	Add // A = B + C, and so on
	Sub
	Mul
	Div
	Mod
	Pow
	AddK // A = B + K[c], where K[c] is a number, and so on
	SubK
	MulK
	DivK
	ModK
	PowK
	Negate // A = -B
	Not    // A = not B
	Length // A = #B
	Concat // A = B .. ... .. C

	Jump      // jump forward
	Loop      // jump back
	Test      // jump if the truth of A is flag
	Equal     // jump if (A == B) is flag, and so on
	Less      //
	LessEqual //
	EqualK    // jump if (A == K[b]) is flag
	IsNil     // jump if (A == nil) is flag
	LessK     // jump if (A < K[b]) is flag, where K[b] is a number, and so on
	LessEqualK
	GreaterK
	GreaterEqualK

	ForPrepare // check the counter A, limit A+1 and step A+2; jump to the ForLoop
	ForLoop    // A += A+2; if within the limit, A+3 = A and jump
	Iterate    // b values from A+4 on = A(A+1, A+2); if not nil, A+2 = A+4 and jump; A+3 is scratch

	// A call or Vararg with c = All leaves its values open: they reach to a top
	// that the next instruction, which has its flag set, consumes.
	Call     // c values from A on = A(the b values after A, and the open values if flag)
	TailCall // as Call with c = All, in place of the running function
	Return   // return the b values from A on, and the open values if flag
	Vararg   // c values from A on = ...
	PackArgs // A = {n = select('#', ...), ...}
	Closure  // A = a new closure of child c
	Close    // detach the upvalues that refer to A and the registers above
)

// All is a count of values that means as many as there are.
const All = -1

// Instr is one instruction.
type Instr struct {
	Op   Op
	A, B uint8
	Flag bool
	C    int32
}

// Function is a compiled function.
type Function struct {
	Code      []Instr
	Constants []any // Each a float64 or a string.
	Children  []*Function
	Captures  []Capture
	Params    int
	Registers int
	IsVararg  bool
	Debug
}

// Capture says where a new closure finds one of its upvalues.
type Capture struct {
	IsRegister bool // Otherwise it is an upvalue of the enclosing function too.
	Index      uint8
}

// Debug holds what error messages need.
type Debug struct {
	Lines   []int32 // By instruction.
	Origins []Origin
}

// Origin names the variable whose value an instruction finds in a register.
type Origin struct {
	PC       int32
	Register uint8
	Kind     string // "local", "global", "field", "upvalue" or "method".
	Name     string
}

// Origin looks up an operand of the instruction at pc.
func (d *Debug) Origin(pc, register int) (Origin, bool) {
	i, _ := slices.BinarySearchFunc(d.Origins, pc, func(o Origin, pc int) int { return cmp.Compare(int(o.PC), pc) })
	for ; i < len(d.Origins) && int(d.Origins[i].PC) == pc; i++ {
		if int(d.Origins[i].Register) == register {
			return d.Origins[i], true
		}
	}
	return Origin{}, false
}
