package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// say prints one of our own messages. They never mix with a command's stdout.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "redfence:", plain(fmt.Sprintf(format, args...)))
}

// plain escapes what a terminal would act on, in text that may quote a server.
func plain(text string) string { return escape(text, "\n\t") }

// escape writes each character that is not printable, and not in keep, as JSON would.
func escape(text, keep string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || strings.ContainsRune(keep, r) {
			b.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// cell quotes a name or label, unless it is one plain word.
func cell(text string) string {
	if quoted := strconv.Quote(text); text == "" || strings.Contains(text, " ") || quoted != `"`+text+`"` {
		return quoted
	}
	return text
}

func newTable(heading string) *tabwriter.Writer {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	return table
}

func rounded(d time.Duration) time.Duration {
	if d >= 10*time.Second {
		return d.Round(time.Second)
	}
	return d.Round(time.Millisecond)
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// printJSON prints one line, which is safe for a terminal too.
func printJSON[T any](report T) error {
	line, err := json.Marshal(report)
	if err == nil {
		_, err = fmt.Println(escape(string(line), ""))
	}
	return err
}

// exact returns the bytes of text that a JSON string cannot hold, or nil.
func exact(text string) []byte {
	if utf8.ValidString(text) {
		return nil
	}
	return []byte(text)
}
