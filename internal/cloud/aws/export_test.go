package aws

// Export returns the last good state as it would be saved.
func (p *Provider) Export() ([]byte, error) { return p.Encode(p.State()) }
