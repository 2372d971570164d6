package console

import (
	"slices"
	"time"

	"github.com/postern-mcp/postern/server/audit"
)

// period is a stretch of time up to now, and the step of its chart.
type period struct {
	Name, Title  string
	Length, step time.Duration
}

const day = 24 * time.Hour

var periods = []period{
	{"1h", "Last hour", time.Hour, time.Minute},
	{"24h", "Last 24 hours", day, 30 * time.Minute},
	{"7d", "Last 7 days", 7 * day, 3 * time.Hour},
	{"30d", "Last 30 days", 30 * day, 12 * time.Hour},
	{"1y", "Last year", 365 * day, 7 * day},
}

// periodNamed falls back on the last 24 hours.
func periodNamed(name string) period {
	if i := slices.IndexFunc(periods, func(p period) bool { return p.Name == name }); i >= 0 {
		return periods[i]
	}
	return periods[1]
}

// Periods lists those that can be chosen.
func (*visit) Periods() []period { return periods }

// chartHeight is in the units of the chart's SVG, in which each bar has a slot of 10.
const chartHeight = 100.0

type chart struct {
	Title           string
	Allowed, Denied int64
	// Top is the count at the top of the scale, and Middle half of it.
	Top, Middle int64
	Width       int
	Bars        []bar
	Ticks       []time.Time
	// Layout writes a tick in UTC, and Format names the script's local form.
	Layout, Format string
}

type bar struct {
	audit.Bucket
	X                           int
	AllowedY, DeniedY           float64
	AllowedHeight, DeniedHeight float64
}

func (v *visit) drawChart(filter audit.Filter, p period) (*chart, error) {
	filter.Until = time.Now()
	filter.Since = filter.Until.Add(-p.Length)
	buckets, err := v.Activity.Chart(v.ctx, v.caller, filter, p.step)
	if err != nil {
		return nil, err
	}
	c := &chart{Title: p.Title, Width: 10 * len(buckets), Layout: "15:04", Format: "minute"}
	if p.Length > day {
		c.Layout, c.Format = "Jan 2", "day"
	}
	var most int64
	for _, b := range buckets {
		c.Allowed, c.Denied, most = c.Allowed+b.Allowed, c.Denied+b.Denied, max(most, b.Allowed+b.Denied)
	}
	c.Middle = roundUp((most + 1) / 2)
	c.Top = 2 * c.Middle
	// One denial among thousands of calls must still show.
	height := func(n int64) float64 { return max(chartHeight*float64(n)/float64(c.Top), 1.5*float64(min(n, 1))) }
	for i, b := range buckets {
		allowed, denied := height(b.Allowed), height(b.Denied)
		c.Bars = append(c.Bars, bar{b, 10 * i, chartHeight - allowed, chartHeight - allowed - denied, allowed, denied})
	}
	for quarter := range 5 {
		c.Ticks = append(c.Ticks, buckets[quarter*(len(buckets)-1)/4].Start)
	}
	return c, nil
}

// roundUp returns the first round number that is at least n.
func roundUp(n int64) int64 {
	for scale := int64(1); ; scale *= 10 {
		for _, digit := range []int64{1, 2, 3, 4, 5, 6, 8} {
			if digit*scale >= n {
				return digit * scale
			}
		}
	}
}
