// Package clusterinfo reads from the API server and its client's configuration what
// the AWS provider needs to know of a cluster. The controller and the doctor share
// it, so that they work out the same hashes and images.
package clusterinfo

import (
	"context"
	"encoding/base64"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
)

// CABundle returns the flag's value, or else the client's CA in base64. The bundle is part
// of every EC2NodeClass's hash, so it must be exactly the text that Karpenter would use.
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

// KubernetesFacts returns the functions that read the cluster's version and the address of its DNS service.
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
