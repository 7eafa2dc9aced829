package cli

import (
	"io"
	"log"

	"github.com/go-sql-driver/mysql"
)

// The MySQL driver prints each broken connection, which a run reports in its own words. Its logger
// belongs to the process, so the command sets it, and the packages that others import do not.
func init() { _ = mysql.SetLogger(log.New(io.Discard, "", 0)) }
