package ec2

import (
	"cmp"
	"time"
)

// An InstanceProfile is IAM's holder for the role of an instance.
type InstanceProfile struct {
	Name, Path string
	// Role is a role's name, or empty.
	Role    string
	Tags    Tags
	Created time.Time

	usable time.Time
}

// AddProfile puts in an instance profile that has long been there: launches may
// use it at once.
func (a *Account) AddProfile(p InstanceProfile) {
	defer a.enter()()
	p.Path, p.Created = cmp.Or(p.Path, "/"), a.now
	a.profiles[p.Name] = &p
}

// CreateProfile makes an instance profile, which launches may use after [Options.ProfileLag].
func (a *Account) CreateProfile(name, path string, tags Tags) (InstanceProfile, error) {
	defer a.enter()()
	if name == "" || len(name) > 128 {
		return InstanceProfile{}, Errorf("ValidationError", "An instance profile's name has 1 to 128 characters.")
	}
	if a.profiles[name] != nil {
		return InstanceProfile{}, Errorf("EntityAlreadyExists", "Instance Profile %s already exists.", name)
	}
	p := &InstanceProfile{Name: name, Path: cmp.Or(path, "/"), Tags: MergeTags(nil, tags), Created: a.now, usable: a.now.Add(a.opts.ProfileLag)}
	a.profiles[name] = p
	return *p, nil
}

// Profiles lists the instance profiles by name.
func (a *Account) Profiles() []InstanceProfile {
	defer a.enter()()
	return sortedValues(a.profiles)
}

// Profile returns one instance profile.
func (a *Account) Profile(name string) (InstanceProfile, error) {
	var found InstanceProfile
	err := a.withProfile(name, func(p *InstanceProfile) error {
		found = *p
		return nil
	})
	return found, err
}

// TagProfile adds tags to an instance profile.
func (a *Account) TagProfile(name string, tags Tags) error {
	return a.withProfile(name, func(p *InstanceProfile) error {
		p.Tags = MergeTags(p.Tags, tags)
		return nil
	})
}

// AddRole puts a role in an instance profile, which holds one at most.
func (a *Account) AddRole(profile, role string) error {
	return a.withProfile(profile, func(p *InstanceProfile) error {
		if p.Role != "" {
			return Errorf("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1")
		}
		p.Role = role
		return nil
	})
}

// RemoveRole takes a role out of an instance profile.
func (a *Account) RemoveRole(profile, role string) error {
	return a.withProfile(profile, func(p *InstanceProfile) error {
		if p.Role != role {
			return Errorf("NoSuchEntity", "The role with name %s cannot be found.", role)
		}
		p.Role = ""
		return nil
	})
}

// DeleteProfile deletes an instance profile that holds no role.
func (a *Account) DeleteProfile(name string) error {
	return a.withProfile(name, func(p *InstanceProfile) error {
		if p.Role != "" {
			return Errorf("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.")
		}
		delete(a.profiles, name)
		return nil
	})
}

func (a *Account) withProfile(name string, use func(*InstanceProfile) error) error {
	defer a.enter()()
	p := a.profiles[name]
	if p == nil {
		return Errorf("NoSuchEntity", "Instance Profile %s cannot be found.", name)
	}
	return use(p)
}
