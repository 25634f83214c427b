// Package manual reads the README, the changelog and docs/, for the tests that
// hold them to the code. It knows only the Markdown that those pages use.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A Page is one Markdown file, taken apart.
type Page struct {
	Path     string
	Headings []Text
	Prose    []Text // each line outside a block, without its spans
	Spans    []Text // code between backticks
	Blocks   []Block
}

// A Text is a piece of a page.
type Text struct {
	Body    string
	Path    string
	Line    int    // where Body begins
	Section string // the last heading of the second level
}

// Where returns the text's file and line.
func (t Text) Where() string { return fmt.Sprintf("%s:%d", t.Path, t.Line) }

// A Block is fenced code.
type Block struct {
	Text
	Language string
}

var (
	heading = regexp.MustCompile(`^(#+) (.+)`)
	span    = regexp.MustCompile("`[^`]+`")
)

// Read returns the pages of the checkout at root.
func Read(t testing.TB, root string) []Page {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no manual under %s: %v", root, err)
	}
	var pages []Page
	for _, path := range append(paths, filepath.Join(root, "README.md"), filepath.Join(root, "CHANGELOG.md")) {
		page, err := readPage(path)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page)
	}
	return pages
}

func readPage(path string) (Page, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Page{}, err
	}
	page, at := Page{Path: path}, Text{Path: path}
	var open *Block
	for line := range strings.Lines(string(data)) {
		at.Line++
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &Block{at, language}
			open.Line++
		case fence:
			page.Blocks, open = append(page.Blocks, *open), nil
		case open != nil:
			open.Body += line
		case strings.Count(line, "`")%2 != 0:
			return page, fmt.Errorf("%s: keep code between backticks on one line, or it goes unchecked", at.Where())
		default:
			if match := heading.FindStringSubmatch(line); match != nil {
				if match[1] == "##" {
					at.Section = match[2]
				}
				page.Headings = append(page.Headings, at.with(match[2]))
			}
			for _, code := range span.FindAllString(line, -1) {
				page.Spans = append(page.Spans, at.with(strings.Trim(code, "`")))
			}
			page.Prose = append(page.Prose, at.with(span.ReplaceAllString(line, "")))
		}
	}
	if open != nil {
		return page, fmt.Errorf("%s: the block never ends", open.Where())
	}
	return page, nil
}

func (t Text) with(body string) Text {
	t.Body = body
	return t
}
