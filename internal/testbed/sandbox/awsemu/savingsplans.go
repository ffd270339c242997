package awsemu

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A plansQuery is what the list calls of the Savings Plans API have in common.
type plansQuery struct {
	Filters []struct {
		Name   string
		Values []string
	}
	MaxResults *int
	NextToken  string
}

// The largest page, and the size of one if none is asked for, which AWS does not document.
const maxPlansPage, defaultPlansPage = 1000, 100

// queryPlans returns one page of the items that have a value of each filter. Fields gives an item's value for each filter name.
func queryPlans[T any](s *Server, req *request, q plansQuery, items []T, key func(T) string, fields map[string]func(T) string) ([]T, string, error) {
	page := pageRequest{q.NextToken, defaultPlansPage}
	if q.MaxResults != nil {
		page.size = *q.MaxResults
	}
	if page.size < 1 || page.size > maxPlansPage {
		return nil, "", ec2.Errorf("ValidationException", "maxResults must be from 1 to %d.", maxPlansPage)
	}
	for _, filter := range q.Filters {
		field := fields[filter.Name]
		if field == nil {
			return nil, "", ec2.Errorf("ValidationException", "The emulator has no filter named %q.", filter.Name)
		}
		items = slices.DeleteFunc(items, func(item T) bool { return !listedOrAll(filter.Values, field(item)) })
	}
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(key(a), key(b)) })
	return paginate(s, req, page, items, key, func(T) bool { return true })
}

func listedOrAll(list []string, value string) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

// A savingsPlan is a plan as the API describes it.
type savingsPlan struct {
	ID            string   `json:"savingsPlanId"`
	ARN           string   `json:"savingsPlanArn"`
	Type          string   `json:"savingsPlanType"`
	State         string   `json:"state"`
	Family        string   `json:"ec2InstanceFamily,omitempty"`
	Region        string   `json:"region,omitempty"`
	ProductTypes  []string `json:"productTypes"`
	Start         string   `json:"start"`
	End           string   `json:"end"`
	Seconds       int      `json:"termDurationInSeconds"`
	Currency      string   `json:"currency"`
	Commitment    string   `json:"commitment"`
	PaymentOption string   `json:"paymentOption"`
	Upfront       string   `json:"upfrontPaymentAmount"`
	Recurring     string   `json:"recurringPaymentAmount"`
}

var productTypes = map[string][]string{
	ec2.ComputePlan: {"Fargate", "EC2", "Lambda"}, ec2.InstancePlan: {"EC2"}, ec2.SageMakerPlan: {"SageMaker"},
}

var savingsPlanFilters = map[string]func(savingsPlan) string{
	"region":              func(p savingsPlan) string { return p.Region },
	"ec2-instance-family": func(p savingsPlan) string { return p.Family },
	"instance-family":     func(p savingsPlan) string { return p.Family },
	"savings-plan-type":   func(p savingsPlan) string { return p.Type },
	"payment-option":      func(p savingsPlan) string { return p.PaymentOption },
	"term":                func(p savingsPlan) string { return strconv.Itoa(p.Seconds) },
}

func (s *Server) describeSavingsPlans(req *request) (string, error) {
	input, err := decode[struct {
		plansQuery
		SavingsPlanIDs, SavingsPlanARNs, States []string
	}](req)
	if err != nil {
		return "", err
	}
	var plans []savingsPlan
	for _, held := range s.account.SavingsPlans() {
		p := s.renderSavingsPlan(held, req.Time)
		if listedOrAll(input.SavingsPlanIDs, p.ID) && listedOrAll(input.SavingsPlanARNs, p.ARN) && listedOrAll(input.States, p.State) {
			plans = append(plans, p)
		}
	}
	found, next, err := queryPlans(s, req, input.plansQuery, plans, func(p savingsPlan) string { return p.ID }, savingsPlanFilters)
	if err != nil {
		return "", err
	}
	return marshal(struct {
		Plans     []savingsPlan `json:"savingsPlans"`
		NextToken string        `json:"nextToken,omitempty"`
	}{append([]savingsPlan{}, found...), next})
}

func (s *Server) renderSavingsPlan(p ec2.SavingsPlan, now time.Time) savingsPlan {
	upfront, hourly := payments(p.DollarsPerHour, p.Term)
	return savingsPlan{
		ID: p.ID, ARN: s.arn("savingsplans", "savingsplan/"+p.ID), Type: p.Type, State: p.StateAt(now),
		Family: p.Family, Region: p.Region, ProductTypes: productTypes[p.Type],
		Start: p.Start.UTC().Format(timeLayout), End: p.End.UTC().Format(timeLayout), Seconds: int(p.Length() / time.Second),
		Currency: catalog.Currency(s.account.Region()), Commitment: amount(p.DollarsPerHour),
		PaymentOption: paymentOption(p.Term), Upfront: amount(upfront), Recurring: amount(hourly),
	}
}
