package compiler

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"
)

// Aliases let a small file stand for a huge one, so every value read is paid
// for. The budget is more than a file without aliases can spend on real paths.
const (
	expansionBudget = 24 << 20
	costOfValue     = 32
)

// reader walks the YAML tree and collects defects. Its methods know YAML;
// those in file.go know what an access file holds.
type reader struct {
	name    string
	defects map[Defect]struct{}
	// stopped is set at a limit, after which nothing more is read or reported.
	stopped    bool
	budget     int
	secretLine int
	// read remembers mappings. A nil value marks one that is being read.
	read map[mappingKey]fields
}

// shape is a kind of mapping.
type shape struct {
	what string
	keys []string
}

type mappingKey struct {
	node  *yaml.Node
	shape *shape
}

// fields are a mapping's values by key, with merges applied and aliases
// followed. A key that was written without a value holds nil.
type fields map[string]*yaml.Node

func newReader(name string) *reader {
	return &reader{name: name, defects: map[Defect]struct{}{}, budget: expansionBudget, read: map[mappingKey]fields{}}
}

func at(node *yaml.Node) Position { return Position{Line: node.Line, Column: node.Column} }

// follow resolves an alias and pays for the value.
func (r *reader) follow(node *yaml.Node) *yaml.Node {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	if r.budget -= costOfValue + len(target.Value); r.budget < 0 {
		r.report(at(node), "with its aliases written out, the file is larger than the limit of 24 MiB")
		r.stopped = true
	}
	return target
}

// mapping returns nil if node is not one.
func (r *reader) mapping(node *yaml.Node, of *shape) fields {
	if node.Kind != yaml.MappingNode || node.ShortTag() != "!!map" {
		r.report(at(node), "%s must be a mapping with the keys %s, not %s", of.what, strings.Join(of.keys, ", "), describe(node))
		return nil
	}
	memo := mappingKey{node, of}
	if known, seen := r.read[memo]; seen {
		if known == nil {
			r.report(at(node), `%s merges itself with "<<"`, of.what)
		}
		return known
	}
	r.read[memo] = nil
	found := fields{}
	firstAt := map[string]int{}
	var merged *yaml.Node
	for i := 0; i < len(node.Content) && !r.stopped; i += 2 {
		key, value := r.follow(node.Content[i]), r.follow(node.Content[i+1])
		switch line, repeated := firstAt[key.Value]; {
		case repeated:
			r.report(at(key), "the key %s is repeated; it is also on line %d", Quote(key.Value), line)
			continue
		case key.ShortTag() == "!!merge" && key.Value == "<<":
			merged = value
		case key.ShortTag() != "!!str" || !slices.Contains(of.keys, key.Value):
			r.reportUnknown(key, of)
			continue
		case value.ShortTag() == "!!null":
			r.report(at(key), "%s has no value; give it one or remove the key", key.Value)
			found[key.Value] = nil
		default:
			found[key.Value] = value
		}
		firstAt[key.Value] = key.Line
	}
	if merged != nil {
		r.merge(found, merged, of)
	}
	r.read[memo] = found
	return found
}

// merge adds the keys that into lacks. Of several sources the first wins.
func (r *reader) merge(into fields, sources *yaml.Node, of *shape) {
	for _, source := range r.oneOrMany(sources) {
		for key, value := range r.mapping(source, of) {
			if _, given := into[key]; !given {
				into[key] = value
			}
		}
	}
}

func (r *reader) reportUnknown(key *yaml.Node, of *shape) {
	if key.Kind != yaml.ScalarNode {
		r.report(at(key), "a key of %s must be a word, not %s", of.what, describe(key))
		return
	}
	advice := "the keys are " + strings.Join(of.keys, ", ")
	if near := nearest(key.Value, of.keys); near != "" {
		advice = "did you mean " + Quote(near) + "?"
	}
	r.report(at(key), "unknown key %s in %s; %s", Quote(key.Value), of.what, advice)
}

func nearest(typed string, keys []string) string {
	const longestTypo = 16
	if len(typed) > longestTypo {
		return ""
	}
	best, bestDistance := "", 3
	for _, key := range keys {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), key); distance < min(bestDistance, len(key)) {
			best, bestDistance = key, distance
		}
	}
	return best
}

func isList(node *yaml.Node) bool {
	return node.Kind == yaml.SequenceNode && node.ShortTag() == "!!seq"
}

// oneOrMany returns the items of a list, or else node alone. A nil node has none.
func (r *reader) oneOrMany(node *yaml.Node) []*yaml.Node {
	if node == nil || r.stopped {
		return nil
	}
	if !isList(node) {
		return []*yaml.Node{node}
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		if items[i] = r.follow(item); r.stopped {
			return nil
		}
	}
	return items
}

// text returns a non-empty string without its outer white space, or else "".
func (r *reader) text(node *yaml.Node, key string) string {
	if node == nil || r.stopped {
		return ""
	}
	r.follow(node) // A merged value is read again without an alias being followed.
	tag, value := node.ShortTag(), strings.TrimSpace(node.Value)
	// YAML 1.2 has no dates, and a folder may well be called 2026-01-31.
	if node.Kind == yaml.ScalarNode && (tag == "!!str" || tag == "!!timestamp") && value != "" {
		return value
	}
	advice := ""
	if tag == "!!int" || tag == "!!float" || tag == "!!bool" {
		advice = "; put it in quotes if it is meant as text"
	}
	r.report(at(node), "%s needs a non-empty string, not %s%s", key, describe(node), advice)
	return ""
}

// describe says what a node is without quoting it.
func describe(node *yaml.Node) string {
	switch node.ShortTag() {
	case "!!map":
		return "a mapping"
	case "!!seq":
		return "a list"
	case "!!null":
		return "null"
	case "!!int", "!!float":
		return "a number"
	case "!!bool":
		return "a boolean"
	case "!!str", "!!timestamp":
		if strings.TrimSpace(node.Value) == "" {
			return "an empty string"
		}
		return "a string"
	}
	return "a value with the tag " + Quote(node.ShortTag())
}
