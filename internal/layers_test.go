package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// layers is the table of packages in docs/architecture.md, below the ones that
// serve only tests. A name stands also for the packages under it.
var layers = []string{
	"difftest servertest redistest lua/luatest clustertest simnet",
	"console cli transfer admin",
	"embedded",
	"server",
	"cluster replica",
	"persist interop",
	"script",
	"command",
	"keyspace",
	"journal snapshot rdb consensus",
	"types object",
	"catalog table ordered entry arena",
	"resp config acl tlsconfig pubsub lua glob number bitmap hll geo words vfs await pipe chrono histogram scratch process invariants slot topology peer client progress affinity",
}

func layerOf(t *testing.T, pkg string) int {
	t.Helper()
	for name := pkg; name != "."; name = path.Dir(name) {
		if i := slices.IndexFunc(layers, func(row string) bool { return slices.Contains(strings.Fields(row), name) }); i >= 0 {
			return i
		}
	}
	t.Fatalf("package %s is in no layer: add it here and to docs/architecture.md", pkg)
	return 0
}

// Files are read one by one, so that those for other systems count too.
func TestImportsPointDown(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		layer := layerOf(t, path.Dir(name))
		for _, spec := range file.Imports {
			pkg, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/riffledb/riffle/internal/")
			if ours && layerOf(t, pkg) < layer {
				t.Errorf("%s imports %s, which is above it", name, pkg)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
