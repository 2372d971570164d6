package policy

import "sync"

// AllTools returns the name of every tool of either door. It must not be modified.
var AllTools = sync.OnceValues(func() ([]string, error) {
	rules, err := shippedRules()
	if err != nil {
		return nil, err
	}
	query, err := rules.prepare("[tool.name | tool := data.postern.tools.inventory[_]]")
	if err != nil {
		return nil, err
	}
	names, err := rules.eval(query, rules.data, object(), nil)
	if err != nil {
		return nil, err
	}
	return stringsOf(names), nil
})
