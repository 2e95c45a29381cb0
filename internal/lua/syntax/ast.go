// Package syntax parses Lua 5.1 source into a tree whose names are resolved
// and whose constant arithmetic is folded.
//
// The Line of a node is the line that Lua blames when the operation fails at
// run time. That is mostly where the node ends, not where it starts.
package syntax

// Variable is one declaration of a local.
type Variable struct {
	Name     string
	Captured bool // An inner function refers to it.
	used     bool
	owner    *Function
}

// Expr is an expression: one of the types that embed expr.
type Expr interface{ isExpr() }

type expr struct{}

func (expr) isExpr() {}

// The expressions.
type (
	Nil    struct{ expr }
	Vararg struct{ expr }
	Bool   struct {
		expr
		Value bool
	}
	Number struct {
		expr
		Value float64
	}
	String struct {
		expr
		Value string
	}
	Local struct {
		expr
		Variable *Variable
	}
	// Upvalue is a local of an enclosing function, by its place in [Function.Upvalues].
	Upvalue struct {
		expr
		Name  string
		Index int
	}
	Global struct {
		expr
		Name string
		Line int
	}
	Index struct {
		expr
		Object, Key Expr
		Line        int
	}
	// Call is Callee(Args), or Callee:Method(Args) if Method is set.
	Call struct {
		expr
		Callee Expr
		Method string
		Args   []Expr
		Line   int
	}
	// Paren cuts a call or vararg down to one value.
	Paren struct {
		expr
		Inner Expr
	}
	Unary struct {
		expr
		Op      Token
		Operand Expr
		Line    int
	}
	Binary struct {
		expr
		Op          Token
		Left, Right Expr
		Line        int
	}
	Table struct {
		expr
		Fields []Field
	}
	Function struct {
		expr
		Params   []*Variable
		IsVararg bool
		// Arg is the table of extra arguments that Lua 5.0 had, if the body
		// names it. It is nil at run time when the body also UsesVararg.
		Arg        *Variable
		UsesVararg bool
		Upvalues   []*Variable
		Body       []Stmt
		Line       int
	}
)

// Field is an entry of a table constructor. Key is nil for a list item.
type Field struct {
	Key, Value Expr
	Line       int
}

// Stmt is a statement: one of the types that embed stmt.
type Stmt interface{ isStmt() }

type stmt struct{}

func (stmt) isStmt() {}

// The statements.
type (
	Break    struct{ stmt }
	CallStmt struct {
		stmt
		Call *Call
	}
	Declare struct {
		stmt
		Variables []*Variable
		Values    []Expr
	}
	DeclareFunction struct {
		stmt
		Variable *Variable
		Function *Function
	}
	Assign struct {
		stmt
		Targets, Values []Expr
		Line            int
	}
	Do struct {
		stmt
		Body []Stmt
	}
	If struct {
		stmt
		Branches []Branch
		Else     []Stmt
	}
	While struct {
		stmt
		Branch
		Line int
	}
	Repeat struct {
		stmt
		Branch
		Line int
	}
	NumericFor struct {
		stmt
		Variable           *Variable
		Start, Limit, Step Expr
		Body               []Stmt
		Line               int
	}
	GenericFor struct {
		stmt
		Variables []*Variable
		Values    []Expr
		Body      []Stmt
		Line      int
	}
	Return struct {
		stmt
		Values []Expr
	}
)

// Branch is a block and the condition that guards it.
type Branch struct {
	Condition Expr
	Body      []Stmt
}
