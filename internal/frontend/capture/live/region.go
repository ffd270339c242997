package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// readRegion fills in the capture's inventory, or else leaves it empty.
func readRegion(ctx context.Context, opts Options, captured *capture.Capture) error {
	unneeded := func(context.Context) (string, error) { return "", errors.ErrUnsupported }
	provider, err := aws.New(ctx, aws.Options{
		ClusterName: cmp.Or(opts.ClusterName, "unknown"), ReservedCapacity: opts.Settings.Forecast.ReservedCapacity, ReadOnly: true,
		Kubernetes: aws.KubernetesFacts{Version: unneeded, DNS: unneeded}, Log: logr.Discard(),
		RegionTimeout: time.Second, // an instance answers at once, and a laptop never does
	})
	if err != nil {
		return err
	}
	opts.Progress("Reading instance types, prices and subnets in " + provider.Region())
	classes := manifest.All[*awsv1.EC2NodeClass](captured.Objects)
	provider.WantCommitments(captured.CommitmentIDs())
	inventory, err := provider.Survey(ctx, classes)
	if err != nil {
		return err
	}
	if subnet, ok := foreignSubnet(classes, inventory); ok {
		return fmt.Errorf("the credentials' account has no subnet %s in %s; set AWS_PROFILE and AWS_REGION to the cluster's", subnet, provider.Region())
	}
	captured.Inventory = *inventory
	captured.Prices = "AWS's list and spot prices in " + provider.Region()
	for _, stale := range inventory.Stale {
		captured.Note("%s", stale)
		if stale.Source == cloud.SourceOnDemandPrices || stale.Source == cloud.SourceSpotPrices {
			captured.Prices = "partly estimates for " + provider.Region() + ", since not all could be read"
		}
	}
	if opts.ClusterName == "" {
		captured.Inventory.Cluster.Name, captured.Inventory.InstancesAt = "", time.Time{}
		captured.Note("the cluster's instances, and the addresses that they hold, were not read; give --cluster-name")
	}
	return nil
}

// foreignSubnet names a subnet of the classes, if the inventory has none of theirs.
func foreignSubnet(classes []*awsv1.EC2NodeClass, inventory *cloud.Inventory) (id string, found bool) {
	for _, class := range classes {
		for _, subnet := range class.Status.Subnets {
			if slices.ContainsFunc(inventory.Subnets, func(s catalog.Subnet) bool { return s.ID == subnet.ID }) {
				return "", false
			}
			id = subnet.ID
		}
	}
	return id, id != ""
}
