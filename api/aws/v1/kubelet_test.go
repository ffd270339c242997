package v1_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

func kubeletOf(t *testing.T, text string) *awsv1.KubeletConfiguration {
	t.Helper()
	k := new(awsv1.KubeletConfiguration)
	if err := json.Unmarshal([]byte(text), k); err != nil {
		t.Fatal(err)
	}
	return k
}

func wantJSON(t *testing.T, k *awsv1.KubeletConfiguration, want string) {
	t.Helper()
	if got, err := json.Marshal(k); err != nil || string(got) != want {
		t.Errorf("wrote %s, want %s (error: %v)", got, want, err)
	}
}

func TestAnyKubeletSettingsAreWrittenAsTheyWereRead(t *testing.T) {
	for _, text := range []string{
		`{}`,
		`{"clusterDNS":[],"cpuCFSQuota":false,"kubeReserved":{},"maxPods":0}`,
		`{"maxPods":"min(110, max_pods)"}`,
		`{"maxPods":""}`,
		`{"maxPods":4294967296}`,
		`{"clusterDNS":["10.0.0.10",null],"maxPods":null}`,
		`{"evictionSoftGracePeriod":{"memory.available":"1m","pid.available":"soon"}}`,
		`{"evictionSoftGracePeriod":{"memory.available":"1m"}}`,
		`{"kubeReserved":{"cpu":1,"memory":"1Gi"},"podsPerCore":"many"}`,
		`{"-":1,"MaxPods":3,"Other":{},"logging":{"verbosity":2},"maxOpenFiles":9007199254740993,"vast":1e999}`,
	} {
		wantJSON(t, kubeletOf(t, text).DeepCopy(), text)
	}
}

func TestKubeletSettingsAreSpelledAsTheAPIServerStoresThem(t *testing.T) {
	k := kubeletOf(t, `{"maxPods": 110.0, "logging": {"verbosity": 2, "format": "\u006ason"}}`)
	want := &awsv1.KubeletConfiguration{MaxPods: new(int32(110)), Other: map[string]json.RawMessage{"logging": []byte(`{"format":"json","verbosity":2}`)}}
	if diff := cmp.Diff(want, k); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnEditOfATypedKubeletFieldWinsOverWhatWasRead(t *testing.T) {
	k := kubeletOf(t, `{"evictionSoftGracePeriod":{"memory.available":"1m"},"maxPods":"vcpus","podsPerCore":"many"}`)
	k.MaxPods, k.PodsPerCore = new(int32(8)), new(int32(2))
	k.EvictionSoftGracePeriod["memory.available"] = metav1.Duration{Duration: time.Second}
	wantJSON(t, k, `{"evictionSoftGracePeriod":{"memory.available":"1s"},"maxPods":8,"podsPerCore":2}`)
	k.EvictionSoftGracePeriod = nil
	wantJSON(t, k, `{"maxPods":8,"podsPerCore":2}`)
}

func TestFieldsBeyondV5(t *testing.T) {
	for spec, want := range map[string][]string{
		`{}`: nil,
		`{enclaveOptions: {enabled: false}, kubelet: {maxPods: 9, kubeReserved: {pid: "1e3"}, evictionSoftGracePeriod: {pid.available: 1m}}}`: nil,
		`{enclaveOptions: {enabled: true}, kubelet: {maxPods: vcpus, systemReserved: {cpu: vcpus, memory: 1Gi}, failSwapOn: false}}`: {
			"spec.enclaveOptions", "spec.kubelet.failSwapOn", "spec.kubelet.maxPods", "spec.kubelet.systemReserved.cpu",
		},
	} {
		if diff := cmp.Diff(want, classOf(t, []byte(spec)).FieldsBeyondV5()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", spec, diff)
		}
	}
}
