package policy

import (
	"context"
	"errors"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// evalTimeout bounds a decision that runs an operator's rules. The shipped
// ones do work in proportion to their input, so they are spared the timer.
const evalTimeout = time.Second

const resultVar = ast.Var("result")

var errUndefined = errors.New("the result is undefined")

// dataset is a data document that never changes, so one read transaction
// serves every query on it.
type dataset struct {
	document ast.Object
	store    storage.Store
	txn      storage.Transaction
}

func newDataset(data ast.Object) dataset {
	store := inmem.NewFromASTObject(data)
	return dataset{data, store, storage.NewTransactionOrDie(context.Background(), store)}
}

// prepare compiles a query for the value of an expression.
func (r *ruleSet) prepare(expression string) (ast.Body, error) {
	body, err := ast.ParseBody(string(resultVar) + " = " + expression)
	if err != nil {
		return nil, err
	}
	return r.compiler.QueryCompiler().Compile(body)
}

// eval calls topdown directly: the rego package would start a goroutine for
// each query and convert each result to maps.
func (r *ruleSet) eval(body ast.Body, data dataset, input *ast.Term, tracer topdown.QueryTracer) (*ast.Term, error) {
	query := topdown.NewQuery(body).
		WithCompiler(r.compiler).
		WithStore(data.store).
		WithTransaction(data.txn).
		WithInput(input).
		WithMetrics(metrics.NoOp()).
		WithStrictBuiltinErrors(true)
	if tracer != nil {
		query = query.WithQueryTracer(tracer).WithIndexing(false)
	}
	if r.operator != nil {
		cancel := topdown.NewCancel()
		defer time.AfterFunc(evalTimeout, cancel.Cancel).Stop()
		query = query.WithCancel(cancel)
	}
	var result *ast.Term
	err := query.Iter(context.Background(), func(found topdown.QueryResult) error {
		result = found[resultVar]
		return nil
	})
	if err == nil && result == nil {
		err = errUndefined
	}
	return result, err
}

func stringAt(result *ast.Term, key string) string {
	if term := result.Get(text(key)); term != nil {
		s, _ := term.Value.(ast.String)
		return string(s)
	}
	return ""
}

func stringsOf(result *ast.Term) []string {
	array, ok := result.Value.(*ast.Array)
	if !ok {
		return nil
	}
	items := make([]string, 0, array.Len())
	array.Foreach(func(item *ast.Term) {
		if s, ok := item.Value.(ast.String); ok {
			items = append(items, string(s))
		}
	})
	return items
}
