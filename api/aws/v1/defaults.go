package v1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Default fills in what the API server would, for a class read from a file.
func (c *EC2NodeClass) Default() {
	c.Spec.MetadataOptions = c.Spec.MetadataOptions.defaulted()
	for i := range c.Status.CapacityReservations {
		r := &c.Status.CapacityReservations[i]
		r.ReservationType = cmp.Or(r.ReservationType, ReservationTypeDefault)
		r.State = cmp.Or(r.State, ReservationStateActive)
	}
}

func (o *MetadataOptions) defaulted() *MetadataOptions {
	o = cmp.Or(o, &MetadataOptions{})
	return &MetadataOptions{
		HTTPEndpoint:            cmp.Or(o.HTTPEndpoint, new("enabled")),
		HTTPProtocolIPv6:        cmp.Or(o.HTTPProtocolIPv6, new("disabled")),
		HTTPPutResponseHopLimit: cmp.Or(o.HTTPPutResponseHopLimit, new(int64(1))),
		HTTPTokens:              cmp.Or(o.HTTPTokens, new("required")),
	}
}

// DefaultBlockDeviceMappings returns the disks of a class that lists none. The
// last is the kubelet's. Custom has none, and so boots with its image's disks.
func (f Family) DefaultBlockDeviceMappings() []BlockDeviceMapping {
	switch {
	case f == FamilyCustom:
		return nil
	case f == FamilyBottlerocket:
		return []BlockDeviceMapping{encryptedDisk("/dev/xvda", 4), encryptedDisk("/dev/xvdb", 20)}
	case f.IsWindows():
		return []BlockDeviceMapping{encryptedDisk("/dev/sda1", 50)}
	default:
		return []BlockDeviceMapping{encryptedDisk("/dev/xvda", 20)}
	}
}

func encryptedDisk(device string, gibibytes int64) BlockDeviceMapping {
	size := resource.NewQuantity(gibibytes<<30, resource.BinarySI)
	return BlockDeviceMapping{DeviceName: &device, EBS: &BlockDevice{Encrypted: new(true), VolumeType: new("gp3"), VolumeSize: size}}
}
