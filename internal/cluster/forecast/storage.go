package forecast

import (
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// assumedDisk is the size of a disk that only its image or snapshot knows.
const assumedDisk = 20 * gibibyte

// disks describes the storage that a class's nodes boot with.
type disks struct {
	// kubeletBytes is the size of the EBS volume that holds the kubelet's directory.
	kubeletBytes int64
	// volumes counts the EBS volumes attached at launch.
	volumes int
	raid    bool
}

func disksOf(class *awsv1.EC2NodeClass) disks {
	stated, defaults := class.Spec.BlockDeviceMappings, class.Family().DefaultBlockDeviceMappings()
	// An image's own volumes are attached whether or not the class maps them.
	volumes := len(stated)
	for _, m := range defaults {
		if !slices.ContainsFunc(stated, sameDevice(m)) {
			volumes++
		}
	}
	return disks{
		kubeletBytes: kubeletDisk(stated, defaults),
		volumes:      max(1, volumes),
		raid:         class.Spec.InstanceStorePolicy == awsv1.InstanceStorePolicyRAID0 && !class.Family().IsWindows(),
	}
}

// kubeletDisk returns the first size stated by the mapping marked as the root
// volume, the mapping of the family's data device, or the family's default.
// A family with no defaults is taken to use its last mapping.
func kubeletDisk(stated, defaults []awsv1.BlockDeviceMapping) int64 {
	var candidates []awsv1.BlockDeviceMapping
	consider := func(i int) {
		if i >= 0 {
			candidates = append(candidates, stated[i])
		}
	}
	consider(slices.IndexFunc(stated, func(m awsv1.BlockDeviceMapping) bool { return m.RootVolume }))
	if len(defaults) == 0 {
		consider(len(stated) - 1)
	} else {
		data := defaults[len(defaults)-1]
		consider(slices.IndexFunc(stated, sameDevice(data)))
		candidates = append(candidates, data)
	}
	for _, m := range candidates {
		if m.EBS != nil && m.EBS.VolumeSize != nil {
			return m.EBS.VolumeSize.Value()
		}
	}
	return assumedDisk
}

func sameDevice(named awsv1.BlockDeviceMapping) func(awsv1.BlockDeviceMapping) bool {
	return func(m awsv1.BlockDeviceMapping) bool {
		return m.DeviceName != nil && *m.DeviceName == *named.DeviceName
	}
}

// local reports whether pods' storage is on the type's own disks. The images
// build their array of NVMe disks alone.
func (d disks) local(t *catalog.InstanceType) bool {
	return d.raid && t.LocalNVMe && t.LocalDiskGB > 0
}

func (d disks) ephemeralStorage(t *catalog.InstanceType) int64 {
	if d.local(t) {
		return t.LocalDiskGB * 1e9
	}
	return d.kubeletBytes
}

// volumeSlots forecasts the limit that the EBS CSI driver will publish, which is
// what kube-scheduler goes by.
//
// EC2's figure already allows for the primary interface, local disks and
// accelerators. The driver takes off the volumes attached at launch and, where
// Nitro shares the limit, every further interface attached when the driver
// starts. By then the VPC CNI has usually added its one warm interface.
func (s *sizer) volumeSlots(t *catalog.InstanceType) int {
	slots := t.EBS.Attachments - s.disks.volumes
	if t.EBS.SharedLimit && onNitro(t) {
		const warm = 1
		slots -= s.interfaces.atLaunch - 1 + s.opts.ReservedENIs + warm
	}
	return max(1, slots)
}
