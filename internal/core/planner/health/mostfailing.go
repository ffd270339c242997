package health

// MostFailing returns how many of so many nodes may fail at once and still be removed by
// force: a fifth, rounded up. If more fail, the fault may lie in the health check or in a
// zone's network, and new nodes would fare no better.
func MostFailing(among int) int {
	const divisor = 5
	return (among + divisor - 1) / divisor
}

// TooManyFailing reports whether more nodes fail at once than [MostFailing] allows.
// Their pods then keep their grace periods and their PDBs.
func TooManyFailing(failing, among int) bool { return failing > MostFailing(among) }
