package delta

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomText(r *rand.Rand, length, alphabet int) []byte {
	text := make([]byte, length)
	for i := range text {
		text[i] = byte('a' + r.IntN(alphabet))
	}
	return text
}

func roundTrip(t *testing.T, base, target []byte) []byte {
	t.Helper()
	delta := Make(base, target)
	got, err := Apply(nil, base, delta)
	if err != nil || !bytes.Equal(got, target) {
		t.Fatalf("base %q and its delta give %q, %v; want %q", base, got, err, target)
	}
	return delta
}

func TestRandomEditsComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		alphabet := 1 + r.IntN(4)
		base := randomText(r, r.IntN(2000), alphabet)
		target := slices.Clone(base)
		for range r.IntN(6) {
			at := r.IntN(len(target) + 1)
			target = slices.Replace(target, at, min(at+r.IntN(200), len(target)), randomText(r, r.IntN(100), alphabet)...)
		}
		roundTrip(t, base, target)
	}
}

func TestEditsFarApartStaySmall(t *testing.T) {
	base := randomText(rand.New(rand.NewPCG(3, 4)), 1<<20, 26)
	target := slices.Concat([]byte("top"), base[:500_000], []byte("middle"), base[500_100:], []byte("end"))
	if delta := roundTrip(t, base, target); len(delta) > 64 {
		t.Errorf("three small edits take %d bytes", len(delta))
	}
}

func TestDeltaForAnotherBaseIsRefused(t *testing.T) {
	delta := Make([]byte("a long enough base"), []byte("a long enough base!"))
	if _, err := Apply(nil, []byte("short"), delta); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("abc"), []byte("abd"))
	f.Add(bytes.Repeat([]byte("line\n"), 80), bytes.Repeat([]byte("\x03line\n"), 70))
	f.Fuzz(func(t *testing.T, base, target []byte) {
		roundTrip(t, base, target)
		if out, err := Apply(nil, base, target); err != nil && out != nil {
			t.Error("a damaged delta gave text")
		}
	})
}
