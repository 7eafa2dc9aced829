package textgen

import "strings"

// Type is a column's type as a server prints it.
type Type struct {
	// Name is the keyword, in lower case.
	Name string
	// Size is a length or a precision, and Scale the digits of a fraction.
	Size, Scale int
	Unsigned    bool
	Members     []string
}

var familyNames = map[string]family{
	"decimal": decimals, "float": floats, "double": doubles, "bit": bits, "char": chars, "varchar": chars, "binary": binaries, "varbinary": binaries,
	"enum": enums, "set": sets, "date": dates, "datetime": datetimes, "timestamp": timestamps, "time": times, "year": years, "json": documents,
}

// Unusual returns the values at the ends of a type, and those around a usual one that a conversion changes. They have no quotes.
func (t Type) Unusual(near string) []string {
	d := dataType{family: texts, content: letters, size: t.Size, scale: t.Scale, unsigned: t.Unsigned}
	d.members = mapped(t.Members, func(m string) value { return value(m) })
	if f, named := familyNames[t.Name]; named {
		d.family = f
	}
	for size, name := range integerNames {
		if strings.EqualFold(name, t.Name) {
			d.family, d.size = integers, size
		}
	}
	if _, isNumber := value(near).number(); isNumber {
		d.content = numbers
	}
	fitting := where(d.unusual(value(near)), func(v value) bool { return !t.Unsigned || !strings.HasPrefix(string(v), "-") })
	return mapped(fitting, func(v value) string { return string(v) })
}
