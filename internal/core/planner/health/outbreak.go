
// TooManyFailing reports whether more nodes fail at once than [MostFailing] allows.
// Their pods then keep their grace periods and their PDBs.
func TooManyFailing(failing, among int) bool { return failing > MostFailing(among) }
