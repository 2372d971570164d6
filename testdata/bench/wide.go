package main
func (b *bench) wide() {}
