package ec2

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Image families, which say how an image reads its user data.
const (
	AL2023       = "AL2023"
	AL2          = "AL2"
	Bottlerocket = "Bottlerocket"
	Windows      = "Windows"
)

// An Image is a machine image.
type Image struct {
	ID, Name string
	// Arch is amd64 or arm64.
	Arch   string
	Family string
	// Variant is standard, nvidia, neuron, or gpu (which drives both).
	Variant string
	// Owner is an account ID, and OwnerAlias "amazon" for a public image.
	Owner, OwnerAlias   string
	Created, Deprecated time.Time
	// Disks starts with the root device. It is shared.
	Disks []Disk
	// AnyDiskSize marks a stand-in for an image whose snapshots' sizes are not known.
	AnyDiskSize bool
	Tags        Tags
	// Broken marks an image whose instances run but never join a cluster.
	Broken bool
}

// OwnedBy reports whether the image's owner is an account ID, an alias or "self".
func (i *Image) OwnedBy(owner string) bool {
	return owner == i.Owner || owner == i.OwnerAlias || owner == "self" && i.Owner == AccountID
}

// AddImage registers an image. It defaults to a standard amd64 AL2023 image of
// this account, made now.
func (a *Account) AddImage(image Image) Image {
	defer a.enter()()
	image.ID = cmp.Or(image.ID, a.newID("ami"))
	if image.Created.IsZero() {
		image.Created = a.now
	}
	return a.addImage(image)
}

func (a *Account) addImage(image Image) Image {
	image.Arch, image.Family = cmp.Or(image.Arch, "amd64"), cmp.Or(image.Family, AL2023)
	image.Variant, image.Owner = cmp.Or(image.Variant, "standard"), cmp.Or(image.Owner, AccountID)
	if image.Disks == nil {
		image.Disks = familyDisks(image.Family)
	}
	a.images = append(a.images, image)
	return image
}

func familyDisks(family string) []Disk {
	switch family {
	case Bottlerocket:
		return []Disk{{Device: "/dev/xvda", GiB: 2}, {Device: "/dev/xvdb", GiB: 20}}
	case Windows:
		return []Disk{{Device: "/dev/sda1", GiB: 50}}
	}
	return []Disk{{Device: "/dev/xvda", GiB: 20}}
}

// Images lists the images that were added, and the public ones whose parameter
// has been read.
func (a *Account) Images() []Image {
	defer a.enter()()
	return slices.Clone(a.images)
}

func (a *Account) image(id string) (Image, error) {
	for _, image := range a.images {
		if image.ID == id {
			return image, nil
		}
	}
	return Image{}, Errorf("InvalidAMIID.NotFound", "The image id '[%s]' does not exist", id)
}

// SetParameter sets an SSM parameter.
func (a *Account) SetParameter(name, value string) {
	defer a.enter()()
	a.parameters[name] = value
}

// Parameter returns an SSM parameter. Every well-formed path of an EKS image
// exists, for any Kubernetes and image version, and its image comes into being
// when it is first read.
func (a *Account) Parameter(name string) (string, error) {
	defer a.enter()()
	if value, ok := a.parameters[name]; ok {
		return value, nil
	}
	image, ok := publicImage(name)
	if !ok {
		return "", Errorf("ParameterNotFound", "Parameter %s not found.", name)
	}
	// IDs depend on the path alone, so that the order of reads changes nothing.
	image.ID = fmt.Sprintf("ami-0%016x", hash(name))
	image.Created = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	a.parameters[name] = a.addImage(image).ID
	return image.ID, nil
}

// ReleaseImages publishes a new image under each unpinned parameter of a family
// that has been read, as AWS does every week or so.
func (a *Account) ReleaseImages(family string, broken bool) {
	defer a.enter()()
	var names []string
	for name := range a.parameters {
		if strings.Contains(name, "/recommended/") || strings.Contains(name, "latest/") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		if image, ok := publicImage(name); ok && image.Family == family {
			image.ID, image.Created, image.Broken = a.newID("ami"), a.now, broken
			image.Name += "-" + image.ID
			a.parameters[name] = a.addImage(image).ID
		}
	}
}

var publicPaths = []struct {
	family string
	path   *regexp.Regexp
}{
	{AL2023, regexp.MustCompile(`^eks/optimized-ami/1\.\d+/amazon-linux-2023/(x86_64/(standard|nvidia|neuron)|arm64/(standard|nvidia))/(recommended|amazon-eks-node-al2023-\w+-\w+-1\.\d+-v\d{8})$`)},
	{AL2, regexp.MustCompile(`^eks/optimized-ami/1\.\d+/amazon-linux-2(-arm64|-gpu)?/(recommended|amazon-eks(-arm64|-gpu)?-node-1\.\d+-v\d{8})$`)},
	{Bottlerocket, regexp.MustCompile(`^bottlerocket/aws-k8s-1\.\d+(-nvidia)?/(x86_64|arm64)/(latest|\d+\.\d+\.\d+)$`)},
	{Windows, regexp.MustCompile(`^ami-windows-latest/Windows_Server-20(19|22|25)-English-(Core|Full)-EKS_Optimized-1\.\d+$`)},
}

func publicImage(parameter string) (Image, bool) {
	path, public := strings.CutPrefix(parameter, "/aws/service/")
	path, isImage := strings.CutSuffix(path, "/image_id")
	for _, p := range publicPaths {
		if !public || !isImage || !p.path.MatchString(path) {
			continue
		}
		image := Image{Name: strings.ReplaceAll(path, "/", "-"), Family: p.family, Owner: "602401143452", OwnerAlias: "amazon"}
		if strings.Contains(path, "arm64") {
			image.Arch = "arm64"
		}
		for _, variant := range []string{"nvidia", "neuron", "gpu"} {
			if strings.Contains(path, variant) {
				image.Variant = variant
			}
		}
		return image, true
	}
	return Image{}, false
}
