package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../../.."

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	published   = regexp.MustCompile(`https://github\.com/redfence/redfence/blob/main/(\S+)`)
)

// places holds the anchors of each page, by its path.
type places map[string]map[string]bool

// placesOf names headings as GitHub does, which numbers those that repeat.
func placesOf(pages []Page) places {
	all := places{}
	for _, page := range pages {
		anchors := map[string]bool{}
		for _, h := range page.Headings {
			name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h.Body), ""), " ", "-")
			anchor := name
			for i := 1; anchors[anchor]; i++ {
				anchor = fmt.Sprintf("%s-%d", name, i)
			}
			anchors[anchor] = true
		}
		all[page.Path] = anchors
	}
	return all
}

func (p places) find(target string) error {
	path, anchor, _ := strings.Cut(target, "#")
	if _, err := os.Stat(path); err != nil {
		return err
	}
	if anchor != "" && !p[path][anchor] {
		return fmt.Errorf("%s has no heading #%s", path, anchor)
	}
	return nil
}

func TestLinksResolve(t *testing.T) {
	pages := Read(t, root)
	all, linked := placesOf(pages), map[string]bool{}
	for _, page := range pages {
		for _, line := range page.Prose {
			for _, match := range link.FindAllStringSubmatch(line.Body, -1) {
				target := match[1]
				if strings.Contains(target, "://") {
					continue
				}
				if strings.HasPrefix(target, "#") {
					target = filepath.Base(page.Path) + target
				}
				target = filepath.Join(filepath.Dir(page.Path), target)
				if err := all.find(target); err != nil {
					t.Errorf("%s: %v", line.Where(), err)
				}
				linked[target] = true
			}
		}
	}
	for path := range all {
		if !linked[path] && filepath.Base(path) != "README.md" {
			t.Errorf("no page links to %s", path)
		}
	}
}

func TestLinksFromAlertsAndUnitsResolve(t *testing.T) {
	all, links := placesOf(Read(t, root)), 0
	files, err := filepath.Glob(filepath.Join(root, "deploy", "*", "*.*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range published.FindAllStringSubmatch(string(data), -1) {
			links++
			if err := all.find(filepath.Join(root, match[1])); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
	if links == 0 {
		t.Error("found no link in deploy/")
	}
}
