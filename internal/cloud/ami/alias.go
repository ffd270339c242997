package ami

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// A Parameter is a public SSM parameter that names an image. Not every one
// exists for every release.
type Parameter struct {
	Name  string
	Kinds []Kind
}

const (
	amd64 = "amd64"
	arm64 = "arm64"
)

// ParameterLife says how long to trust the image ID that an alias's parameter gave.
// It is a day, so that a release which AWS withdraws within hours reaches few
// clusters. A parameter that is absent, and so gave "", may be about to appear.
func ParameterLife(id string) time.Duration {
	if id == "" {
		return 5 * time.Minute
	}
	return 24 * time.Hour
}

// Published lists the parameters of an alias for a Kubernetes version such as 1.34.
func Published(alias awsv1.Alias, kubernetes string) []Parameter {
	var list []Parameter
	publish := func(path, arch string, hardware ...Hardware) {
		p := Parameter{Name: "/aws/service/" + path + "/image_id"}
		for _, h := range hardware {
			p.Kinds = append(p.Kinds, Kind{Arch: arch, Hardware: h, WindowsBuild: alias.Family.WindowsBuild()})
		}
		list = append(list, p)
	}
	amazonLinux := func(folder, image string) string {
		release := image + "-" + kubernetes + "-" + alias.Version
		if alias.Version == awsv1.AliasLatest {
			release = "recommended"
		}
		return "eks/optimized-ami/" + kubernetes + "/" + folder + "/" + release
	}
	switch alias.Family {
	case awsv1.FamilyAL2023:
		path := func(arch, variant string) string {
			return amazonLinux("amazon-linux-2023/"+arch+"/"+variant, "amazon-eks-node-al2023-"+arch+"-"+variant)
		}
		publish(path("x86_64", "standard"), amd64, Standard)
		publish(path("x86_64", "nvidia"), amd64, GPU)
		publish(path("x86_64", "neuron"), amd64, Neuron)
		publish(path(arm64, "standard"), arm64, Standard)
		publish(path(arm64, "nvidia"), arm64, GPU)
	case awsv1.FamilyAL2:
		path := func(suffix string) string { return amazonLinux("amazon-linux-2"+suffix, "amazon-eks"+suffix+"-node") }
		publish(path(""), amd64, Standard)
		publish(path("-gpu"), amd64, GPU, Neuron)
		publish(path("-arm64"), arm64, Standard)
	case awsv1.FamilyBottlerocket:
		path := func(suffix, arch string) string {
			return "bottlerocket/aws-k8s-" + kubernetes + suffix + "/" + arch + "/" + strings.TrimPrefix(alias.Version, "v")
		}
		publish(path("", "x86_64"), amd64, Standard, Neuron)
		publish(path("-nvidia", "x86_64"), amd64, GPU)
		publish(path("", arm64), arm64, Standard)
		publish(path("-nvidia", arm64), arm64, GPU)
	default:
		year := strings.TrimPrefix(string(alias.Family), "Windows")
		publish("ami-windows-latest/Windows_Server-"+year+"-English-Core-EKS_Optimized-"+kubernetes, amd64, "")
	}
	return list
}

// Supported returns why AWS publishes no images of a family for a Kubernetes version, if so.
func Supported(family awsv1.Family, kubernetes string) error {
	v, err := version.ParseGeneric(kubernetes)
	switch {
	case err != nil:
		return err
	case family == awsv1.FamilyAL2 && v.AtLeast(version.MajorMinor(1, 33)):
		return fmt.Errorf("there are no AL2 images for Kubernetes %s, the last being for 1.32; use the alias al2023 or bottlerocket", kubernetes)
	case family == awsv1.FamilyWindows2025 && v.LessThan(version.MajorMinor(1, 35)):
		return fmt.Errorf("there are no Windows Server 2025 images for Kubernetes %s, the first being for 1.35; use the alias windows2022", kubernetes)
	default:
		return nil
	}
}
