package attach

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// checkout reads the Go source of a TiDB tree, and collects edits to it. It never writes there.
type checkout struct {
	dir       string
	positions *token.FileSet
	packages  map[string][]*file
	// added holds new files, by their paths in the tree.
	added map[string]string
	// err is the first failure to read a package that exists.
	err error
}

// file is one of the checkout's, with the text that is to go into its copy.
type file struct {
	path       string // from the top of the checkout, with slashes
	text       []byte
	syntax     *ast.File
	insertions []insertion
}

// insertion never holds a line break, so a stack names the lines of the user's own file.
type insertion struct {
	at   token.Pos
	text string
}

// files returns a package's files but for its tests. A package that is absent has none.
func (c *checkout) files(pkg string) []*file {
	if files, read := c.packages[pkg]; read {
		return files
	}
	entries, err := os.ReadDir(filepath.Join(c.dir, pkg))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var files []*file
	for _, entry := range entries {
		name := entry.Name()
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") {
			continue
		}
		f := &file{path: path.Join(pkg, name)}
		if f.text, err = os.ReadFile(filepath.Join(c.dir, f.path)); err == nil {
			f.syntax, err = parser.ParseFile(c.positions, f.path, f.text, parser.SkipObjectResolution)
		}
		if err == nil {
			files = append(files, f)
		}
	}
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("reading the checkout: %w", err)
	}
	c.packages[pkg] = files
	return files
}

// function is a declaration with a body.
type function struct {
	*ast.FuncDecl
	file *file
}

// name returns NAME, or TYPE.NAME for a method.
func (f function) name() string {
	if f.Recv == nil {
		return f.Name.Name
	}
	receiver, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"), "[")
	return receiver + "." + f.Name.Name
}

// uses reports whether each of the names occurs in the function.
func (f function) uses(names ...string) bool {
	names = slices.Clone(names)
	for node := range ast.Preorder(f.FuncDecl) {
		if id, ok := node.(*ast.Ident); ok {
			names = slices.DeleteFunc(names, func(name string) bool { return name == id.Name })
		}
	}
	return len(names) == 0
}

func (c *checkout) functions(pkg string) (all []function) {
	for _, f := range c.files(pkg) {
		for _, declaration := range f.syntax.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok && d.Body != nil {
				all = append(all, function{d, f})
			}
		}
	}
	return all
}

func (c *checkout) function(pkg, name string) (function, bool) {
	for _, f := range c.functions(pkg) {
		if f.name() == name {
			return f, true
		}
	}
	return function{}, false
}

// declares returns the file that declares a package's variable or constant, or nil.
func (c *checkout) declares(pkg string, kind token.Token, name string) *file {
	for _, f := range c.files(pkg) {
		for _, declaration := range f.syntax.Decls {
			d, ok := declaration.(*ast.GenDecl)
			if ok && d.Tok == kind && slices.ContainsFunc(d.Specs, func(spec ast.Spec) bool {
				return slices.ContainsFunc(spec.(*ast.ValueSpec).Names, func(id *ast.Ident) bool { return id.Name == name })
			}) {
				return f
			}
		}
	}
	return nil
}

func (f *file) insert(at token.Pos, text string) {
	f.insertions = append(f.insertions, insertion{at, text})
}

// appendDeclaration adds Go code after the file's last declaration.
func (f *file) appendDeclaration(code string) {
	f.insert(f.syntax.Decls[len(f.syntax.Decls)-1].End(), "; "+code)
}

// edited returns the text with its insertions.
func (f *file) edited() []byte {
	slices.SortStableFunc(f.insertions, func(a, b insertion) int { return int(a.at - b.at) })
	var out []byte
	from := 0
	for _, in := range f.insertions {
		to := int(in.at - f.syntax.FileStart)
		out, from = append(append(out, f.text[from:to]...), in.text...), to
	}
	return append(out, f.text[from:]...)
}
