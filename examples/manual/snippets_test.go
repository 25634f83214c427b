package manual

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	pages "github.com/redfence/redfence/internal/testkit/manual"
)

const root = "../.."

func TestSnippetsCompile(t *testing.T) {
	snippets := map[string][]pages.Text{}
	for _, page := range pages.Read(t, root) {
		for _, block := range page.Blocks {
			if block.Language == "go" {
				home := modules[slices.IndexFunc(modules, func(m module) bool { return strings.Contains(block.Body, m.marker) })]
				snippets[home.dir] = append(snippets[home.dir], block.Text)
			}
		}
	}
	for _, m := range modules {
		t.Run(m.dir, func(t *testing.T) { m.check(t, snippets[m.dir]) })
	}
}

func (m module) check(t *testing.T, snippets []pages.Text) {
	if len(snippets) == 0 {
		t.Fatal("no snippet belongs to this module")
	}
	positions := token.NewFileSet()
	var files []*ast.File
	var imports []string
	for _, snippet := range snippets {
		file, err := parser.ParseFile(positions, "prelude", m.source(snippet), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
		for _, spec := range file.Imports {
			imports = append(imports, strings.Trim(spec.Path.Value, `"`))
		}
	}
	compiled := importer.ForCompiler(positions, "gc", m.build(t, imports))
	for i, file := range files {
		config := types.Config{Importer: compiled, Error: func(err error) {
			// A fragment leaves its results to the reader.
			if isProgram(snippets[i]) || !strings.Contains(err.Error(), "and not used") {
				t.Error(err)
			}
		}}
		_, _ = config.Check("snippet", positions, []*ast.File{file}, nil) // Error has had them all
	}
}

func isProgram(snippet pages.Text) bool { return strings.HasPrefix(snippet.Body, "package ") }

// source makes a file of a snippet. Errors in it name the page's own lines.
func (m module) source(snippet pages.Text) string {
	body := fmt.Sprintf("//line %s\n%s", snippet.Where(), snippet.Body)
	if isProgram(snippet) {
		return body
	}
	imports := strings.Join(slices.Concat(commonImports, m.imports), `"; "`)
	return fmt.Sprintf("package snippet\nimport (\"%s\")\n%s%s\nfunc _() error {\n%sreturn nil\n}\n", imports, commonPrelude, m.prelude, body)
}

// build compiles the imports in the module, and returns a way to their types.
func (m module) build(t *testing.T, imports []string) importer.Lookup {
	args := []string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // the module's own tests have compiled the same
	}
	list := exec.CommandContext(t.Context(), "go", append(args, imports...)...)
	list.Dir, list.Stderr = filepath.Join(root, m.dir), t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	return func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
}
