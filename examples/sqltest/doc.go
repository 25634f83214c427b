// Package sqltest tests sqlfence on PostgreSQL, MariaDB and SQLite. It is in this
// module so that Redfence's own requires no SQL driver.
package sqltest
