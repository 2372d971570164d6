package cli

import (
	"errors"
	"strings"
	"time"
)

// Duration is a positive length of time that may also be given in days, as "90d".
type Duration time.Duration

// UnmarshalText reads a flag's value.
func (d *Duration) UnmarshalText(text []byte) error {
	const longest = 100 * 365 * 24 * time.Hour
	written, scale := string(text), int64(1)
	if days, ok := strings.CutSuffix(written, "d"); ok && !strings.ContainsAny(days, "hms") {
		written, scale = days+"h", 24
	}
	parsed, err := time.ParseDuration(written)
	if err != nil || int64(parsed) < int64(time.Second)/scale || int64(parsed) > int64(longest)/scale {
		return errors.New("give a time between a second and 100 years, such as 90d, 12h or 30m")
	}
	*d = Duration(int64(parsed) * scale)
	return nil
}

// Seconds is how the API takes a length of time.
func (d Duration) Seconds() int64 { return int64(time.Duration(d) / time.Second) }
