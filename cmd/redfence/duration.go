package main

import (
	"errors"
	"strings"
	"time"
)

// A duration is a flag's time, in Go's notation or as a bare number of seconds.
type duration time.Duration

func (d *duration) Set(text string) error {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("write a number of seconds such as 2.5, or a duration such as 500ms, 90s or 1h30m")
	}
	*d = duration(parsed)
	return nil
}

// String shows no default for a duration that is zero or not set.
func (d *duration) String() string {
	if *d <= 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }
