package policy

import (
	"io"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/bundle"
)

// WriteBundle writes a standard OPA bundle of the rules in force and, if file
// is not nil, its compiled data. data.postern.door.decision decides a call.
func (e *Engine) WriteBundle(w io.Writer, file *File) error {
	rules := e.rules.Load()
	document, err := ast.JSON(rules.dataWith(file))
	if err != nil {
		return err
	}
	data, _ := document.(map[string]any)
	manifest := bundle.Manifest{Revision: rules.version, Roots: &[]string{"postern", "access", operatorRoot}}
	manifest.SetRegoVersion(ast.RegoV1)
	return bundle.NewWriter(w).DisableFormat(true).Write(bundle.Bundle{Manifest: manifest, Modules: rules.modules, Data: data})
}

// dataWith joins the operator's data and an access file's, whose keys differ.
func (r *ruleSet) dataWith(file *File) ast.Object {
	if file == nil {
		return r.data.document
	}
	joined, _ := r.data.document.Merge(file.data.document)
	return joined
}
