// Command mutate removes and negates each condition of the Rego rules in turn,
// and fails if their tests still pass after any one such change.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/loader"
	"github.com/open-policy-agent/opa/v1/tester"
	"golang.org/x/sync/errgroup"
)

type mutant struct {
	file string
	// index counts the file's conditions.
	index  int
	negate bool
}

var errTestFailed = errors.New("a test failed")

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: mutate FOLDER")
	}
	loaded, err := loader.AllRegos(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	modules := loaded.ParsedModules()
	if err := runTests(modules); err != nil {
		log.Fatalf("before any change: %v", err)
	}

	mutants := mutantsOf(modules)
	var survived, uncompilable atomic.Int64
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, m := range mutants {
		group.Go(func() error {
			changed, description := m.apply(modules)
			switch err := runTests(changed); {
			case err == nil:
				survived.Add(1)
				fmt.Println(description)
			case !errors.Is(err, errTestFailed):
				uncompilable.Add(1)
			}
			return nil
		})
	}
	_ = group.Wait() // no task returns an error
	total := int64(len(mutants))
	fmt.Printf("%d changes: %d failed a test, %d did not compile, %d went unnoticed\n",
		total, total-survived.Load()-uncompilable.Load(), uncompilable.Load(), survived.Load())
	if survived.Load() > 0 || total == 0 {
		os.Exit(1)
	}
}

func mutantsOf(modules map[string]*ast.Module) []mutant {
	var mutants []mutant
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		if strings.HasSuffix(file, "_test.rego") {
			continue
		}
		for i, condition := range conditions(modules[file]) {
			mutants = append(mutants, mutant{file, i, false})
			// The language cannot negate a declaration.
			if !condition.IsSome() && !condition.IsEvery() && !condition.IsAssignment() {
				mutants = append(mutants, mutant{file, i, true})
			}
		}
	}
	return mutants
}

// conditions are the expressions of all bodies, less the `true` that the parser
// gives to a rule without one.
func conditions(module *ast.Module) []*ast.Expr {
	var found []*ast.Expr
	ast.WalkExprs(module, func(expr *ast.Expr) bool {
		if term, ok := expr.Terms.(*ast.Term); !ok || !term.Equal(ast.BooleanTerm(true)) {
			found = append(found, expr)
		}
		return false
	})
	return found
}

func (m mutant) apply(modules map[string]*ast.Module) (changed map[string]*ast.Module, description string) {
	changed = maps.Clone(modules)
	changed[m.file] = modules[m.file].Copy()
	condition := conditions(changed[m.file])[m.index]
	change := "removing"
	if m.negate {
		change, condition.Negated = "negating", !condition.Negated
	} else {
		condition.Terms, condition.Negated, condition.With = ast.BooleanTerm(true), false, nil
	}
	return changed, fmt.Sprintf("%s: no test notices %s `%s`", condition.Location, change, condition.Location.Text)
}

func runTests(modules map[string]*ast.Module) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	copies := make(map[string]*ast.Module, len(modules))
	for name, module := range modules {
		copies[name] = module.Copy()
	}
	results, err := tester.NewRunner().SetModules(copies).SetParallel(1).RunTests(ctx, nil)
	if err != nil {
		return err
	}
	for result := range results {
		if !result.Pass() && err == nil {
			err = fmt.Errorf("%w: %s", errTestFailed, result.Name)
			stop()
		}
	}
	return err
}
