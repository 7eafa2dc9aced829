package ast

import "strings"

// reserved holds the words that TiDB or the subset's grammar refuses as bare names.
const reserved = " add all alter analyze and array as asc between bigint binary blob both by call cascade case cast" +
	" change char character check collate column constraint continue convert create cross current_date" +
	" current_time current_timestamp current_user cursor database databases decimal default delayed delete" +
	" desc describe distinct div double drop dual else elseif enclosed escaped except exists exit explain" +
	" false fetch float for force foreign from fulltext generated grant group groups having if ignore ilike" +
	" in index infile inner inout insert int int1 int2 int3 int4 int8 integer intersect interval into is" +
	" iterate join key keys kill lag lead leading leave left like limit linear lines load localtime lock long" +
	" match maxvalue mod natural not null numeric of on optimize option or order out outer outfile over" +
	" partition precision primary procedure range rank read real recursive references regexp release rename" +
	" repeat replace require restrict revoke right rlike row row_number rows select set show smallint spatial" +
	" sql ssl starting stored table terminated then tinyint to trailing trigger true union unique unlock" +
	" unsigned until update usage use using values varchar varying virtual when where while window with" +
	" write xor zerofill "

// Reserved reports whether the lower-case word needs backquotes to serve as a name.
func Reserved(word string) bool { return strings.Contains(reserved, " "+word+" ") }

// Ident returns name as SQL, in backquotes only if it needs them.
func Ident(name string) string {
	bare := name != "" && (len(name) == 1 || !Reserved(name))
	for i := 0; bare && i < len(name); i++ {
		c := name[i]
		bare = c >= 'a' && c <= 'z' || c == '_' || i > 0 && c >= '0' && c <= '9'
	}
	if bare {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
