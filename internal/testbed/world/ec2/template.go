package ec2

import (
	"maps"
	"regexp"
	"slices"
	"time"
)

// A LaunchTemplate has one version.
type LaunchTemplate struct {
	ID, Name string
	Tags     Tags
	Created  time.Time
	Data     LaunchData
}

// LaunchData says how to launch an instance. Its maps and slices are shared.
type LaunchData struct {
	ImageID string
	// UserData is the text itself, not its base64.
	UserData        string
	InstanceProfile string
	SecurityGroups  []string
	Disks           []Disk
	// Interfaces starts with the primary one, and may be empty.
	Interfaces []InterfaceSpec
	// Tags holds the tags for new resources, by resource type such as "instance".
	Tags map[string]Tags
	// Reservation is the capacity reservation to launch into.
	Reservation string
	// PlacementGroup is a name or an ID.
	PlacementGroup string
	Partition      int
	Tenancy        string
	// Parameters holds the request as it came over the wire, for tests of
	// settings that have no effect here, such as "MetadataOptions.HttpTokens".
	Parameters map[string]string
}

const (
	maxTemplates = 5000
	maxUserData  = 16 << 10
)

var templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)

// CreateTemplate makes a launch template. As in EC2, what it refers to is not
// checked until a launch.
func (a *Account) CreateTemplate(name string, tags Tags, data LaunchData) (LaunchTemplate, error) {
	defer a.enter()()
	switch {
	case !templateName.MatchString(name):
		return LaunchTemplate{}, Errorf("InvalidLaunchTemplateName.MalformedException", "The launch template name %q is not valid.", name)
	case a.templates[name] != nil:
		return LaunchTemplate{}, Errorf(CodeTemplateExists, "Launch template name already in use.")
	case len(data.UserData) > maxUserData:
		return LaunchTemplate{}, Errorf("InvalidUserData.Malformed", "User data is limited to %d bytes", maxUserData)
	case len(a.templates) >= maxTemplates:
		return LaunchTemplate{}, Errorf("LaunchTemplateLimitExceeded", "A region may have %d launch templates.", maxTemplates)
	}
	if err := checkTags(tags); err != nil {
		return LaunchTemplate{}, err
	}
	t := &LaunchTemplate{ID: a.newID("lt"), Name: name, Tags: maps.Clone(tags), Created: a.now, Data: data}
	a.templates[name] = t
	return *t, nil
}

// Templates lists the launch templates by name.
func (a *Account) Templates() []LaunchTemplate {
	defer a.enter()()
	return sortedValues(a.templates)
}

// A TemplateRef names a launch template by ID or by name.
type TemplateRef struct{ ID, Name string }

// NotFound returns the error that EC2 gives when there is no such template.
func (r TemplateRef) NotFound() *Error {
	if r.ID != "" {
		return Errorf("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", r.ID)
	}
	return Errorf("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", r.Name)
}

// Template returns one launch template.
func (a *Account) Template(ref TemplateRef) (LaunchTemplate, error) {
	defer a.enter()()
	return a.template(ref)
}

// DeleteTemplate deletes a launch template.
func (a *Account) DeleteTemplate(ref TemplateRef) error {
	defer a.enter()()
	t, err := a.template(ref)
	delete(a.templates, t.Name)
	return err
}

func (a *Account) template(ref TemplateRef) (LaunchTemplate, error) {
	if t := a.templates[ref.Name]; t != nil {
		return *t, nil
	}
	for _, t := range a.templates {
		if t.ID == ref.ID {
			return *t, nil
		}
	}
	return LaunchTemplate{}, ref.NotFound()
}

func (a *Account) checkLaunchData(data LaunchData, image Image, s *subnet) error {
	if name := data.InstanceProfile; name != "" {
		if p := a.profiles[name]; p == nil || a.now.Before(p.usable) {
			return Errorf(CodeInvalidValue, "Value (%s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", name)
		}
	}
	for _, id := range data.SecurityGroups {
		switch i := slices.IndexFunc(a.groups, func(g SecurityGroup) bool { return g.ID == id }); {
		case i < 0:
			return Errorf("InvalidGroup.NotFound", "The security group '%s' does not exist in VPC '%s'", id, s.VPC)
		case a.groups[i].VPC != s.VPC:
			return Errorf("InvalidParameter", "Security group %s and subnet %s belong to different networks.", id, s.ID)
		}
	}
	for _, disk := range data.Disks {
		if err := disk.check(image); err != nil {
			return err
		}
	}
	if data.PlacementGroup != "" && a.placement(data.PlacementGroup) == nil {
		return Errorf("InvalidPlacementGroup.Unknown", "The placement group '%s' is unknown.", data.PlacementGroup)
	}
	for _, kind := range slices.Sorted(maps.Keys(data.Tags)) {
		if err := checkTags(data.Tags[kind]); err != nil {
			return err
		}
	}
	return nil
}
