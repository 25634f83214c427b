package main

import (
	"maps"
	"slices"
	"testing"
)

func TestEveryMutantStillFitsTheCode(t *testing.T) {
	for _, m := range mutants {
		if _, err := m.apply("../../.."); err != nil {
			t.Errorf("without %s: %v", m.rule, err)
		}
	}
}

func TestEveryExcuseOfTheSimulatorHasItsMutant(t *testing.T) {
	for _, rule := range slices.Concat(slices.Collect(maps.Values(beyondSimulator))...) {
		if !slices.ContainsFunc(simulatorMutants(), func(m mutant) bool { return m.rule == rule }) {
			t.Errorf("there is no mutant without %s", rule)
		}
	}
}
