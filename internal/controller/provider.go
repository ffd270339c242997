package controller

import (
	"context"
	"encoding/base64"
	"fmt"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
)

// newProvider opens the way to AWS. It calls no AWS API.
func newProvider(ctx context.Context, c Config, kube kubernetes.Interface, leading func() error, loops *loop.Supervisor) (*aws.Provider, error) {
	o := c.Options
	ca, err := CABundle(o.ClusterCABundle, c.REST)
	if err != nil {
		return nil, err
	}
	return aws.New(ctx, aws.Options{
		ClusterName:       o.ClusterName,
		ClusterEndpoint:   o.ClusterEndpoint,
		ClusterCABundle:   ca,
		EKSControlPlane:   o.EKSControlPlane,
		IsolatedVPC:       o.IsolatedVPC,
		InterruptionQueue: o.InterruptionQueue,
		DisableDryRun:     o.DisableDryRun,
		ReservedCapacity:  o.Gates.ReservedCapacity,
		ReadOnly:          o.Shadow,
		Leading:           leading,
		Recover:           func(work func()) bool { return loops.Recover("aws", work) },
		SubnetRefresh:     o.SubnetRefresh,
		Kubernetes:        KubernetesFacts(kube),
		Store:             memory.Inventory(kube.CoreV1().ConfigMaps(o.Namespace), c.Log),
		Metrics:           c.Registry,
		Clock:             c.Clock,
		Log:               logr.FromSlogHandler(c.Log.Handler()),
	})
}

// CABundle is part of every class's hash, so it must be the very text that
// Karpenter would use: the flag, or else the client's CA in base64.
func CABundle(flag string, config *rest.Config) (string, error) {
	if flag != "" {
		return flag, nil
	}
	config = rest.CopyConfig(config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return "", fmt.Errorf("reading the cluster's CA: %w", err)
	}
	return base64.StdEncoding.EncodeToString(config.CAData), nil
}

// KubernetesFacts tells the AWS layer what only the cluster knows.
func KubernetesFacts(kube kubernetes.Interface) aws.KubernetesFacts {
	return aws.KubernetesFacts{
		Version: func(ctx context.Context) (string, error) {
			version, err := kube.Discovery().ServerVersionWithContext(ctx)
			if err != nil {
				return "", err
			}
			return version.GitVersion, nil
		},
		DNS: func(ctx context.Context) (string, error) {
			service, err := kube.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return "", nil
			} else if err != nil {
				return "", err
			}
			return service.Spec.ClusterIP, nil
		},
	}
}
