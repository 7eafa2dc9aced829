package oracle

func serverDied(e evidence) []Finding {
	if e.Crash == nil || !e.Crash.Died {
		return nil
	}
	return e.crash("server died")
}

// panicked reports a panic that the server recovered from.
func panicked(e evidence) []Finding {
	if e.Crash == nil || e.Crash.Died {
		return nil
	}
	return e.crash("panic")
}

func (e evidence) crash(what string) []Finding {
	what += textIf(e.Crash.Site != "", " in "+e.Crash.Site)
	f := found(Crash, max(len(e.Steps)-1, 0), what, capital(what))
	f.Detail = e.Crash.Log
	return []Finding{f}
}
