package fleet

import (
	"fmt"
	"hash/fnv"
	"maps"
	"path"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// ProfileGrace is how long an instance profile that nothing names yet is safe from deletion.
const ProfileGrace = time.Hour

// OwnedTags returns the tags of everything made for a class. The standard IAM
// policy's conditions, and Karpenter, look for them.
func OwnedTags(cluster string, class *awsv1.EC2NodeClass) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, class.Spec.Tags)
	tags[awsv1.TagClusterPrefix+cluster] = awsv1.TagValueOwned
	tags[awsv1.TagEKSClusterName] = cluster
	tags[awsv1.TagNodeClass] = class.Name
	return tags
}

// OwnedSelector returns the tags that select a cluster's instances and launch
// templates. The value * stands for any.
func OwnedSelector(cluster string) map[string]string {
	return map[string]string{awsv1.TagEKSClusterName: cluster, awsv1.TagNodePool: "*", awsv1.TagNodeClass: "*"}
}

// InstanceTags names the NodeClaim from the start, so that a lost launch can be found.
func (r Request) InstanceTags() map[string]string {
	tags := map[string]string{awsv1.TagNodeClaim: r.Claim}
	maps.Copy(tags, r.Tags)
	return tags
}

// ManagedProfile names the instance profile that is made for a class's role, and
// the role without its path. A new role gets a new profile, so that running nodes keep theirs.
func ManagedProfile(cluster string, class *awsv1.EC2NodeClass) (profile, role string) {
	role = path.Base(class.Spec.Role)
	digest := fnv.New64a()
	fmt.Fprint(digest, class.UID, role)
	return fmt.Sprintf("%s_%d", cluster, digest.Sum64()), role
}

// ProfilePath is where Karpenter keeps a cluster's instance profiles, and looks for
// unused ones. Each class has a folder in it, named by its UID.
func ProfilePath(region, cluster string) string { return "/karpenter/" + region + "/" + cluster + "/" }
