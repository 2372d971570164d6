// Bench times Postern beside its peers, in alternating rounds on one machine,
// and checks every answer that it times. With -wide, it times each operation of
// Postern alone, on a small store and on a large one.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"time"
)

// bench is one run: its settings, and what it has to clean up.
type bench struct {
	ctx      context.Context
	program  string
	postgres string
	tree     string
	only     *regexp.Regexp
	rounds   int
	round    time.Duration
	scratch  string
	cleanups []func()
}

func main() {
	b := &bench{postgres: os.Getenv("POSTERN_TEST_POSTGRES")}
	flag.StringVar(&b.program, "postern", "postern", "the program to time")
	flag.StringVar(&b.tree, "tree", "", "the folder to push and search (default: Go's own src)")
	flag.IntVar(&b.rounds, "rounds", 5, "rounds for each side")
	flag.DurationVar(&b.round, "round", 2*time.Second, "the length of a round of load")
	only := flag.String("only", "", "run just the parts, or with -wide the scales (small, large), that match this pattern")
	wide := flag.Bool("wide", false, "time every operation of Postern, in place of the comparisons")
	peer := flag.String("serve-peer", "", "be the named peer; the benchmark starts itself this way")
	flag.Parse()
	if *peer != "" {
		servePeer(*peer, flag.Arg(0))
		return
	}

	var stop func()
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	b.only = must(regexp.Compile(*only))
	b.scratch = must(os.MkdirTemp("", "postern-bench"))
	b.onExit(func() { check(os.RemoveAll(b.scratch)) })
	defer b.unwindTo(0)

	fmt.Printf("%s/%s, %d cores, %s. A sync of the disk takes %.2f ms.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.syncTime())
	if b.postgres == "" {
		fmt.Println("PostgreSQL is left out: POSTERN_TEST_POSTGRES names no server.")
	}
	if *wide {
		b.wide()
	} else {
		b.compareAll()
	}
}

func (b *bench) compareAll() {
	fmt.Print("\n| Work | Postern | Peer | Peer's figure | Ratio (least to most) | Target |\n|---|--:|---|--:|---|---|\n")
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"read", b.reads}, {"mix", b.mix}, {"uncached", b.uncached}, {"edit", b.edits}, {"push", b.push},
		{"grep", b.greps}, {"access", b.accessFiles}, {"beside", b.readBesideGrep}, {"memory", b.memory},
	} {
		if b.only.MatchString(part.name) {
			b.scoped(part.run)
		}
	}
}

func (b *bench) onExit(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

// scoped stops whatever work started, so that it takes nothing from the next.
func (b *bench) scoped(work func()) {
	defer b.unwindTo(len(b.cleanups))
	work()
}

func (b *bench) unwindTo(depth int) {
	for len(b.cleanups) > depth {
		last := b.cleanups[len(b.cleanups)-1]
		b.cleanups = b.cleanups[:len(b.cleanups)-1]
		last()
	}
}

func (b *bench) tempDir() string {
	dir := must(os.MkdirTemp(b.scratch, ""))
	b.onExit(func() { check(os.RemoveAll(dir)) })
	return dir
}

func (b *bench) syncTime() float64 {
	file := must(os.CreateTemp(b.scratch, ""))
	defer file.Close()
	return medianTime(200, func() {
		must(file.WriteAt(make([]byte, 8192), 0))
		check(file.Sync())
	})
}

// A wrong answer or a failed step ends the run, since its figures would mean nothing.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func require(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Errorf(format, args...))
	}
}
