package cli

import "testing"

func TestSafe(t *testing.T) {
	const text = "é\x1b[2J\u009b\u202e\t\r\n"
	if got, want := Safe(text), `é\x1b[2J\u009b\u202e\t\r\n`; got != want {
		t.Errorf("Safe gives %q, want %q", got, want)
	}
	if got, want := SafeLines(text), `é\x1b[2J\u009b\u202e`+"\t\n"; got != want {
		t.Errorf("SafeLines gives %q, want %q", got, want)
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]int64{"90d": 90 * 86400, "0.5d": 43200, "1h30m": 5400, "0s": 0, "-1d": 0, "5": 0, "1h2d": 0, "99999d": 0} {
		var d Duration
		if err := d.UnmarshalText([]byte(text)); d.Seconds() != want || (err == nil) != (want > 0) {
			t.Errorf("%s: %d seconds, %v", text, d.Seconds(), err)
		}
	}
}
