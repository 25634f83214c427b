package main

import "testing"

func TestEveryMutantStillFitsTheCode(t *testing.T) {
	for _, m := range mutants {
		if _, err := m.apply("../../.."); err != nil {
			t.Errorf("without %s: %v", m.rule, err)
		}
	}
}
