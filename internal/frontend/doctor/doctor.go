// Package doctor checks a cluster and its AWS account before a switch to
// Dovetail, or after one.
//
// It changes nothing: it reads objects and calls AWS's Describe and Get
// actions. Whatever it says would happen to nodes is the planner's own answer.
// A check that cannot be made says so, and never counts as passed.
package doctor

import (
	"context"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture/live"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// A Cluster is what the checks look at.
type Cluster struct {
	REST *rest.Config
	// Capture is the cluster as it was just read. [Run] changes its node classes.
	Capture *capture.Capture
	// Installations lists the autoscalers' Deployments.
	Installations []live.Installation
	// Options are those that the controller would run with.
	Options *options.Options
}

type checker struct {
	Cluster
	kube kubernetes.Interface
	// version is the API server's, such as v1.34.3.
	version string
}

// Run makes every check. It fails only if the API server does not answer.
func Run(ctx context.Context, p Cluster) (*Report, error) {
	config := rest.CopyConfig(p.REST)
	config.QPS = -1 // calls go one after another
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := kube.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	e := &checker{Cluster: p, kube: kube, version: version.GitVersion}
	aliases := unpinnedAliases(e.classes())
	// Classes are resolved and hashed first, so that the planner sees them as Dovetail would leave them.
	account, provider := e.account(ctx)
	hashes, listed := e.rehash(ctx), e.listCommitments(ctx, provider)
	decision := report.Decide(e.Capture)
	return &Report{Notes: append([]string{}, e.Capture.Notes...), Commitments: listed, Checks: []Check{
		newCheck("Kubernetes", kubernetesVersion(e.version)),
		newCheck("Autoscaler", autoscalers(e.Installations)),
		newCheck("CRDs", e.definitions(ctx)),
		newCheck("Pruning", e.pruning(ctx)),
		newCheck("RBAC", e.rights(ctx)),
		newCheck("AWS", account),
		newCheck("CNI", plugins(decision)),
		newCheck("Subnets", subnets(decision)),
		newCheck("Settings", e.settings(ctx, decision)),
		newCheck("Scheduler", scoring(e.Options.Scheduler.Scoring, e.Capture.Inventory.Scoring)),
		newCheck("Commitments", commitments(e.Capture.Objects, decision.Notices(), listed)),
		newCheck("Drift", slices.Concat(aliases, hashes, drift(decision))),
		newCheck("Consolidation", consolidation(decision)),
	}}, ctx.Err()
}
