package ec2

import (
	"cmp"
	"slices"
)

// A Disk is an EBS volume in a block device mapping.
type Disk struct {
	Device string
	// GiB is 0 for the size of the image's snapshot.
	GiB int64
	// Type is empty for the image's. IOPS and Throughput, in MiB/s, are 0 for the type's default.
	Type             string
	IOPS, Throughput int64
	KMSKey           string
}

// volumeLimits are those of one type of EBS volume. It takes no IOPS if maxIOPS is 0.
type volumeLimits struct{ minGiB, maxGiB, minIOPS, maxIOPS, iopsPerGiB int64 }

var volumeTypes = map[string]volumeLimits{
	"gp2":      {minGiB: 1, maxGiB: 16384},
	"gp3":      {1, 65536, 100, 80000, 500},
	"io1":      {4, 16384, 100, 64000, 50},
	"io2":      {4, 65536, 100, 256000, 1000},
	"st1":      {minGiB: 125, maxGiB: 16384},
	"sc1":      {minGiB: 125, maxGiB: 16384},
	"standard": {minGiB: 1, maxGiB: 1024},
}

// A gp3 volume of any size may have gp3IOPS, and a MiB/s for every gp3IOPSPerMiB of its IOPS.
const (
	gp3IOPS, gp3IOPSPerMiB       = 3000, 4
	minThroughput, maxThroughput = 125, 2000
)

func (d Disk) check(image Image) error {
	if i := slices.IndexFunc(image.Disks, func(own Disk) bool { return own.Device == d.Device }); i >= 0 && !image.AnyDiskSize {
		snapshot := image.Disks[i].GiB
		if d.GiB = cmp.Or(d.GiB, snapshot); d.GiB < snapshot {
			return Errorf("InvalidBlockDeviceMapping", "Volume of size %dGB is smaller than snapshot 'snap-0%016x', expect size>= %dGB", d.GiB, hash(image.ID+d.Device), snapshot)
		}
	}
	limits, known := volumeTypes[d.Type]
	switch {
	case !known:
		return nil
	case d.GiB != 0 && (d.GiB < limits.minGiB || d.GiB > limits.maxGiB):
		return Errorf(CodeInvalidValue, "The volume size is invalid for %s volumes: %d GiB. It must be from %d to %d GiB.", d.Type, d.GiB, limits.minGiB, limits.maxGiB)
	}
	return cmp.Or(d.checkIOPS(limits), d.checkThroughput())
}

func (d Disk) checkIOPS(limits volumeLimits) error {
	switch {
	case d.IOPS == 0 && (d.Type == "io1" || d.Type == "io2"):
		return Errorf(codeInvalidCombination, "The parameter iops must be specified for %s volumes.", d.Type)
	case d.IOPS == 0:
	case limits.maxIOPS == 0:
		return Errorf(codeInvalidCombination, "The parameter iops is not supported for %s volumes.", d.Type)
	case d.IOPS < limits.minIOPS || d.IOPS > limits.maxIOPS:
		return Errorf(CodeInvalidValue, "Volume iops of %d is out of range; it must be from %d to %d.", d.IOPS, limits.minIOPS, limits.maxIOPS)
	case d.GiB != 0 && d.IOPS > d.GiB*limits.iopsPerGiB && (d.Type != "gp3" || d.IOPS > gp3IOPS):
		return Errorf(CodeInvalidValue, "Iops to volume size ratio of %f is too high; maximum is %d", float64(d.IOPS)/float64(d.GiB), limits.iopsPerGiB)
	}
	return nil
}

func (d Disk) checkThroughput() error {
	switch iops := max(d.IOPS, gp3IOPS); {
	case d.Throughput == 0:
	case d.Type != "gp3":
		return Errorf(codeInvalidCombination, "The throughput parameter is not supported for %s volumes.", d.Type)
	case d.Throughput < minThroughput || d.Throughput > maxThroughput:
		return Errorf(CodeInvalidValue, "Volume throughput of %d is out of range; it must be from %d to %d.", d.Throughput, minThroughput, maxThroughput)
	case d.Throughput*gp3IOPSPerMiB > iops:
		return Errorf(CodeInvalidValue, "Throughput (MiBps) to iops ratio of %f is too high; maximum is %f MiBps per iops", float64(d.Throughput)/float64(iops), 1.0/gp3IOPSPerMiB)
	}
	return nil
}

// SetKeyUsable says whether EBS can use a KMS key, as it can any other. EC2 checks
// a key after it has answered the launch, and then ends the pending instance.
func (a *Account) SetKeyUsable(key string, usable bool) {
	defer a.enter()()
	a.unusableKeys[key] = !usable
}

// Aborted lists the instances that ended because of their key, in launch order.
func (a *Account) Aborted() []Instance {
	defer a.enter()()
	return a.viewInstances(a.aborted)
}

// start ends an instance's time as pending.
func (a *Account) start(in *instance) {
	if slices.ContainsFunc(in.Template.Disks, func(d Disk) bool { return a.unusableKeys[d.KMSKey] }) {
		in.StateReason = Errorf("Client.InvalidKMSKey.InvalidState", "The KMS key provided is in an incorrect state")
		a.aborted = append(a.aborted, in)
		a.terminate(in)
		return
	}
	in.RunningTime = a.now
	a.setState(in, Running)
}
