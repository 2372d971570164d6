package policy

import "unique"

// atlas remembers, for each ceiling of a file, what the rules say of its regions.
type atlas struct {
	*survey
	charts map[unique.Handle[string]]*chart
}

// placement is where a caller lands in a file.
type placement struct {
	member   member
	position int
	ceiling  unique.Handle[string]
}

// chart is a caller's access to every document of a project.
type chart struct {
	prefixes []string
	regions  []region
	modes    map[string]Mode // by region
}

func newAtlas(s *survey) *atlas { return &atlas{s, map[unique.Handle[string]]*chart{}} }

func (a *atlas) place(m member) placement {
	position := a.position(m)
	return placement{m, position, a.ceiling(position)}
}

func (a *atlas) chart(p placement) *chart {
	c := a.charts[p.ceiling]
	if c == nil {
		standing := a.standing(p.member)
		c = &chart{prefixes: standing.Prefixes, regions: regionsOf(standing.Prefixes), modes: map[string]Mode{}}
		for _, r := range c.regions {
			c.modes[r.path] = a.access(standing, r.example)
		}
		a.charts[p.ceiling] = c
	}
	return c
}

// at gives the access to a region of this or any finer division.
func (c *chart) at(path string) Mode { return nearest(c.modes, path) }
