package capture

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// A workload is an object that keeps some number of pods running.
type workload struct {
	owner
	template *corev1.PodTemplateSpec
	replicas int
	// running is how many pods its status reports.
	running int32
	// unapplied reports that it comes from a manifest, and not from a cluster.
	unapplied bool
	// set is the object itself, for a StatefulSet.
	set *appsv1.StatefulSet
}

// An owner identifies a workload.
type owner struct {
	kind string
	name
}

func ownerOf(object manifest.Object) owner {
	return owner{object.GetObjectKind().GroupVersionKind().Kind, nameOf(object)}
}

// workloads lists the workloads that no other in the input stands for.
func (c *completion) workloads() []workload {
	minReplicas := map[owner]int32{}
	for _, hpa := range manifest.All[*autoscalingv2.HorizontalPodAutoscaler](c.Objects) {
		minReplicas[owner{hpa.Spec.ScaleTargetRef.Kind, name{hpa.Namespace, hpa.Spec.ScaleTargetRef.Name}}] = ptr.Deref(hpa.Spec.MinReplicas, 1)
	}
	deployments := map[name]bool{}
	for _, d := range written[*appsv1.Deployment](c) {
		deployments[nameOf(d)] = true
	}
	var list []workload
	for _, object := range written[manifest.Object](c) {
		w, ok := workloadOf(object)
		if parent := metav1.GetControllerOf(object); parent != nil && parent.Kind == "Deployment" && deployments[name{w.namespace, parent.Name}] {
			continue
		}
		if !ok || object.GetDeletionTimestamp() != nil {
			continue
		}
		if w.replicas > 0 { // an autoscaler leaves a workload at zero alone
			w.replicas = max(w.replicas, int(minReplicas[w.owner]))
		}
		list = append(list, w)
	}
	return list
}

func workloadOf(object manifest.Object) (w workload, ok bool) {
	w.owner, w.unapplied = ownerOf(object), object.GetUID() == ""
	count := func(replicas *int32) int { return int(ptr.Deref(replicas, 1)) }
	switch o := object.(type) {
	case *appsv1.Deployment:
		w.template, w.replicas, w.running = &o.Spec.Template, count(o.Spec.Replicas), o.Status.ReadyReplicas
	case *appsv1.ReplicaSet:
		w.template, w.replicas = &o.Spec.Template, count(o.Spec.Replicas)
	case *corev1.ReplicationController:
		w.template, w.replicas = o.Spec.Template, count(o.Spec.Replicas)
	case *appsv1.StatefulSet:
		w.template, w.replicas, w.running, w.set = &o.Spec.Template, count(o.Spec.Replicas), o.Status.ReadyReplicas, o
	case *batchv1.Job:
		w.template, w.replicas = &o.Spec.Template, jobPods(&o.Spec, &o.Status)
	case *batchv1.CronJob:
		// One that is in a cluster shows through its Jobs. Otherwise room for one run is wanted.
		if job := &o.Spec.JobTemplate.Spec; o.UID == "" && !ptr.Deref(o.Spec.Suspend, false) {
			w.template, w.replicas = &job.Template, jobPods(job, &batchv1.JobStatus{})
		}
	}
	return w, w.template != nil
}

func jobPods(spec *batchv1.JobSpec, status *batchv1.JobStatus) int {
	ended := snapshot.IsFinished(&batchv1.Job{Status: *status})
	pods := ptr.Deref(spec.Parallelism, 1)
	switch {
	case ended, ptr.Deref(spec.Suspend, false), spec.Completions == nil && status.Succeeded > 0:
		return 0
	case spec.Completions != nil:
		return int(max(0, min(pods, *spec.Completions-status.Succeeded)))
	default:
		return int(pods)
	}
}

// podsByOwner lists each workload's pods, under their direct owner and under its Deployment.
// A released pod is listed under its Deployment alone.
func (c *completion) podsByOwner() map[owner][]*corev1.Pod {
	sets := byName[*appsv1.ReplicaSet](c.Capture)
	pods := map[owner][]*corev1.Pod{}
	for _, pod := range manifest.All[*corev1.Pod](c.Objects) {
		if finished(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		ref := metav1.GetControllerOf(pod)
		if ref == nil {
			if deployment, released := deploymentOrJobOf(pod); released {
				pods[deployment] = append(pods[deployment], pod)
			}
			continue
		}
		direct := owner{ref.Kind, name{pod.Namespace, ref.Name}}
		pods[direct] = append(pods[direct], pod)
		if ref.Kind == "ReplicaSet" {
			deployment := owner{"Deployment", name{pod.Namespace, deploymentOf(pod, ref.Name, sets[direct.name])}}
			pods[deployment] = append(pods[deployment], pod)
		}
	}
	return pods
}

// countReplicas leaves out released pods, for which a ReplicaSet makes successors.
func countReplicas(pods []*corev1.Pod) int {
	count := 0
	for _, pod := range pods {
		if !snapshot.IsReleased(pod) {
			count++
		}
	}
	return count
}

// deploymentOf names the Deployment behind a pod's ReplicaSet, which may be nil.
func deploymentOf(pod *corev1.Pod, setName string, set *appsv1.ReplicaSet) string {
	if set != nil {
		return ptr.Deref(metav1.GetControllerOf(set), metav1.OwnerReference{}).Name
	}
	if workload, kind := snapshot.Workload(pod); kind == model.OwnerDeployment {
		return strings.TrimPrefix(workload, pod.Namespace+"/")
	}
	return setName[:max(0, strings.LastIndex(setName, "-"))]
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// plannedHash stands in for the hash that a Deployment would give its template.
const plannedHash = "planned"

// newPod returns the workload's next pod, without a name. It is of the same
// revision as the siblings that it has.
func (w workload) newPod(siblings []*corev1.Pod) *corev1.Pod {
	template := w.template.DeepCopy()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Labels: template.Labels, Annotations: template.Annotations},
		Spec:       template.Spec,
	}
	manifest.SetKind(pod)
	ref := metav1.OwnerReference{Kind: w.kind, Name: w.name.name, Controller: new(true)}
	switch w.kind {
	case "Deployment":
		hash := plannedHash
		for _, sibling := range siblings {
			if snapshot.IsReleased(sibling) {
				sibling = sibling.DeepCopy()
				snapshot.GiveBack(sibling, nil) // restores its hash
			}
			if own, ok := sibling.Labels[appsv1.DefaultDeploymentUniqueLabelKey]; ok {
				hash = own
			}
		}
		metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
		ref.Kind, ref.Name = "ReplicaSet", ref.Name+"-"+hash
	case "Job", "CronJob":
		metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobNameLabel, ref.Name)
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "job-name", ref.Name)
		ref.Kind = "Job"
	}
	pod.OwnerReferences = []metav1.OwnerReference{ref}
	return pod
}
