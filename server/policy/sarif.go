package policy

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// SARIF is the part of SARIF 2.1.0 that code scanning needs.
type SARIF struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind string        `json:"columnKind"`
	Results    []sarifResult `json:"results"`
}

type sarifRule struct {
	ID          Check     `json:"id"`
	Description sarifText `json:"shortDescription"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID    Check           `json:"ruleId"`
	Level     Level           `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line   int `json:"startLine"`
			Column int `json:"startColumn"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

var sarifRules = []sarifRule{
	{CheckDefect, sarifText{"The file is defective, so it would deny everyone"}},
	{CheckFailingTest, sarifText{"One of the file's tests fails"}},
	{CheckShadowedEntry, sarifText{"Earlier entries take all of this entry's callers"}},
	{CheckRedundantPrefix, sarifText{"Another path of the entry covers this one"}},
	{CheckEveryoneWrites, sarifText{"An rw entry names neither a token nor users"}},
	{CheckUnknownToken, sarifText{"No token that can use this project has this id"}},
	{CheckDeadToken, sarifText{"The token is revoked or expired"}},
	{CheckUnknownUser, sarifText{"No user has this name"}},
	{CheckEmptyPrefix, sarifText{"The path covers no document"}},
	{CheckUnusedEntry, sarifText{"No request has matched the entry for 30 days"}},
}

// SARIF converts the findings. Marshal the result as JSON.
func (f Findings) SARIF() SARIF {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: make([]sarifResult, len(f))}
	run.Tool.Driver.Name, run.Tool.Driver.Rules = "postern", slices.Clone(sarifRules)
	for i, finding := range f {
		var at sarifLocation
		at.Physical.Artifact.URI = fileURI(finding.File)
		at.Physical.Region.Line, at.Physical.Region.Column = finding.Line, finding.Column
		run.Results[i] = sarifResult{finding.Check, finding.Level, sarifText{finding.Message}, []sarifLocation{at}}
	}
	return SARIF{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

func fileURI(name string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(name))}
	if filepath.IsAbs(name) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
