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

// connectAWS calls nothing but, if no region is given or configured, the instance metadata service.
func connectAWS(ctx context.Context, opts Options) (*aws.Provider, error) {
	unneeded := func(context.Context) (string, error) { return "", errors.ErrUnsupported }
	return aws.New(ctx, aws.Options{
		ClusterName: cmp.Or(opts.ClusterName, "unknown"), Region: opts.Region, ReservedCapacity: opts.Settings.Forecast.ReservedCapacity, ReadOnly: true,
		Kubernetes: aws.KubernetesFacts{Version: unneeded, DNS: unneeded}, Log: logr.Discard(),
		RegionTimeout: time.Second, // an instance answers at once, and a laptop never does
	})
}

// ReadCatalog reads a region's instance types, zones and prices, for a cluster that files describe.
func ReadCatalog(ctx context.Context, name string, progress func(string)) (capture.Region, error) {
	provider, err := connectAWS(ctx, Options{Region: name})
	if err != nil {
		return capture.Region{}, err
	}
	progress("Reading instance types and prices in " + name)
	inventory, zoneIDs, err := provider.SurveyCatalog(ctx)
	if err != nil {
		return capture.Region{}, err
	}
	if len(inventory.Catalog.Zones()) == 0 {
		return capture.Region{}, fmt.Errorf("EC2 lists no zone of %s", name)
	}
	region := capture.Region{Name: name, Catalog: inventory.Catalog, ZoneIDs: zoneIDs}
	region.Prices, region.Notes = describePrices(provider, inventory)
	return region, nil
}

// describePrices says where an inventory's prices come from, and what could not be read.
func describePrices(provider *aws.Provider, inventory *cloud.Inventory) (prices string, notes []string) {
	region := provider.Region()
	prices = "AWS's list and spot prices in " + region
	if !provider.ReadsListPrices() {
		prices = "AWS's spot prices in " + region + "; list prices are borrowed from " + catalog.BuiltinRegion + ", since no pricing API covers " + region
	}
	for _, stale := range inventory.Stale {
		notes = append(notes, stale.String())
		if stale.Source == cloud.SourceOnDemandPrices || stale.Source == cloud.SourceSpotPrices {
			prices = "partly estimates for " + region + ", since not all could be read"
		}
	}
	return prices, notes
}

// readRegion fills in the capture's inventory, or else leaves it empty.
func readRegion(ctx context.Context, opts Options, captured *capture.Capture) error {
	provider, err := connectAWS(ctx, opts)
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
	if opts.ClusterName != "" {
		if err := provider.ReadScoring(ctx); err != nil && opts.Settings.Planner.Scoring.Type == "" {
			captured.Note("the scheduler's scoring strategy was not read (%v), so LeastAllocated is assumed; --scoring-strategy can state it", err)
		}
		captured.Inventory.Scoring = provider.Inventory().Scoring
	}
	prices, notes := describePrices(provider, inventory)
	captured.Prices, captured.Notes = prices, append(captured.Notes, notes...)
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
