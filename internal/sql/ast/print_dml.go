package ast

import "strconv"

func (s *Raw) String() string          { return s.Text }
func (s *Insert) String() string       { return text(s) }
func (s *Update) String() string       { return text(s) }
func (s *Delete) String() string       { return text(s) }
func (s *Select) String() string       { return text(s) }
func (s *Begin) String() string        { return text(s) }
func (s *Commit) String() string       { return text(s) }
func (s *Rollback) String() string     { return text(s) }
func (s *SetIsolation) String() string { return text(s) }
func (s *SetGlobal) String() string    { return text(s) }
func (s *SetVar) String() string       { return text(s) }
func (s *Prepare) String() string      { return text(s) }
func (s *Execute) String() string      { return text(s) }
func (s *Vacuum) String() string       { return text(s) }
func (s *PrepareTxn) String() string   { return text(s) }

func (s *Raw) write(p *printer)      { p.put(s.Text) }
func (*Commit) write(p *printer)     { p.put("COMMIT") }
func (*Rollback) write(p *printer)   { p.put("ROLLBACK") }
func (*PrepareTxn) write(p *printer) { p.put("PREPARE TRANSACTION") }
func (s *Vacuum) write(p *printer)   { p.put("VACUUM ", Ident(s.Table)) }
func (s *SetVar) write(p *printer)   { p.put("SET @", s.Name, " = ", s.Value.String()) }

func (s *Begin) write(p *printer) {
	p.put("BEGIN", [...]string{"", " PESSIMISTIC", " OPTIMISTIC"}[s.Mode])
}

func (s *SetIsolation) write(p *printer) {
	p.put("SET SESSION TRANSACTION ISOLATION LEVEL ", [...]string{"REPEATABLE READ", "READ COMMITTED"}[s.Level])
}

func (s *SetGlobal) write(p *printer) {
	p.put("SET GLOBAL ", s.Setting.String(), " = ")
	switch {
	case s.Setting != FastReorg:
		p.put(strconv.Itoa(s.Value))
	case s.Value == 0:
		p.put("OFF")
	default:
		p.put("ON")
	}
}

func (s *Prepare) write(p *printer) {
	p.put("PREPARE ")
	p.putIf(s.Binary, "BINARY ")
	p.put(Ident(s.Name), " FROM ", Quote(s.Body.String()))
}

func (s *Execute) write(p *printer) {
	p.put("EXECUTE ", Ident(s.Name))
	p.putIf(len(s.Args) > 0, " USING ")
	writeList(p, s.Args)
}

func (a Assignment) write(p *printer) {
	p.put(Ident(a.Column), " = ")
	a.Value.write(p)
}

func (s *Insert) write(p *printer) {
	p.put([...]string{"INSERT", "INSERT IGNORE", "REPLACE"}[s.Mode], " INTO ", Ident(s.Table))
	if s.Columns != nil {
		p.put(" (")
		p.names(s.Columns)
		p.put(")")
	}
	p.put(" VALUES ")
	for i, row := range s.Rows {
		p.putIf(i > 0, ", ")
		writeTuple(p, row)
	}
	p.putIf(len(s.OnDuplicate) > 0, " ON DUPLICATE KEY UPDATE ")
	writeList(p, s.OnDuplicate)
}

func (s *Update) write(p *printer) {
	p.put("UPDATE ")
	p.source(s.Table, s.Index)
	p.put(" SET ")
	writeList(p, s.Set)
	p.where(s.Where)
}

func (s *Delete) write(p *printer) {
	p.put("DELETE FROM ", Ident(s.Table))
	p.where(s.Where)
}

func (s *Select) write(p *printer) {
	p.put("SELECT ")
	p.putIf(s.Count, "COUNT(*)")
	p.putIf(!s.Count && s.Columns == nil, "*")
	p.names(s.Columns)
	p.put(" FROM ")
	p.source(s.Table, s.Index)
	p.where(s.Where)
	p.putIf(len(s.OrderBy) > 0, " ORDER BY ")
	p.names(s.OrderBy)
	p.putIf(s.ForUpdate, " FOR UPDATE")
}

func (p *printer) source(table, index string) {
	p.put(Ident(table))
	if index != "" {
		p.put(" FORCE INDEX (", Ident(index), ")")
	}
}

func (p *printer) where(e Expr) {
	if e != nil {
		p.put(" WHERE ")
		e.write(p)
	}
}
