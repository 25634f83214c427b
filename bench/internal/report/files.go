package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/redfence/redfence/bench/internal/result"
)

// The generated part of the manual's page lies between these lines.
const (
	beginMark = "<!-- results: begin -->"
	endMark   = "<!-- results: end -->"
)

const docsPage = "benchmarks.md"

// Save writes results.json, results.md and the charts into a folder that exists.
func Save(dir string, run *result.Run) error {
	data, err := json.MarshalIndent(run, "", "  ")
	if err != nil {
		return err
	}
	if err := writeFile(dir, "results.json", append(data, '\n')); err != nil {
		return err
	}
	whole := page(run, "")
	writeScenarios(whole, run)
	if err := writeFile(dir, "results.md", []byte("# Benchmark results\n\n"+whole.String())); err != nil {
		return err
	}
	return saveCharts(dir, run)
}

// Load reads a results.json.
func Load(path string) (*result.Run, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var run result.Run
	if err := json.Unmarshal(data, &run); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(run.Trials) == 0 {
		return nil, fmt.Errorf("%s holds no trials", path)
	}
	return &run, nil
}

// CheckDocs returns an error if [RefreshDocs] would not find its place in dir.
func CheckDocs(dir string) error {
	_, _, err := readDocs(dir)
	return err
}

// RefreshDocs replaces the results in dir's benchmarks.md, and the charts in dir/images.
func RefreshDocs(dir string, run *result.Run) error {
	before, after, err := readDocs(dir)
	if err != nil {
		return err
	}
	images := filepath.Join(dir, "images")
	if err := os.MkdirAll(images, 0o777); err != nil {
		return err
	}
	if err := saveCharts(images, run); err != nil {
		return err
	}
	return writeFile(dir, docsPage, []byte(before+beginMark+"\n\n"+page(run, "images/").String()+endMark+after))
}

func readDocs(dir string) (before, after string, _ error) {
	path := filepath.Join(dir, docsPage)
	text, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	before, rest, _ := strings.Cut(string(text), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return "", "", fmt.Errorf("%s needs the line %s, and after it %s", path, beginMark, endMark)
	}
	return before, after, nil
}

func saveCharts(dir string, run *result.Run) error {
	for _, c := range charts(run) {
		image, err := c.png(run)
		if err != nil {
			return fmt.Errorf("%s: %w", c.file, err)
		}
		if err := writeFile(dir, c.file, image); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(dir, name string, data []byte) error {
	return os.WriteFile(filepath.Join(dir, name), data, 0o666)
}
