package doctor

import (
	"fmt"
	"strings"
	"testing"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

func TestBottlerocketSettingsThatKarpenterDropsAreNamed(t *testing.T) {
	var class awsv1.EC2NodeClass
	class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "bottlerocket@latest"}}
	class.Spec.UserData = new("[settings.kubernetes]\nkube-api-qps = 30\nmax-pod = 9\n[settings.kernel]\nlockdown = 'none'")
	if got := fmt.Sprint(newlyAppliedSettings(&class)); !strings.Contains(got, "drops max-pod from") {
		t.Errorf("got %s, want only the misspelt key named", got)
	}
}
