package doctor

import (
	"context"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/capture/live"
)

// rights compares the rights of the installed autoscaler with those that the chart grants.
func (e *exam) rights(ctx context.Context) (f findings) {
	if len(e.Installations) == 0 {
		f.add(Unknown, "there is no service account to check; Dovetail's chart makes one with every right that it needs")
		return f
	}
	in := e.Installations[max(0, slices.IndexFunc(e.Installations, isDovetail))]
	account := in.Namespace + "/" + in.ServiceAccount
	switch lacking, err := e.lackingRights(ctx, in); {
	case err != nil:
		f.add(Unknown, "the rights of service account %s cannot be reviewed: %v", account, err)
	case len(lacking) == 0:
		f.add(OK, "service account %s has every right that Dovetail uses", account)
	case isDovetail(in):
		f.add(Warning, "service account %s may not %s; bind it to the chart's roles", account, some(lacking))
	default:
		f.add(OK, "Dovetail's chart adds rights that service account %s lacks: %s", account, some(lacking))
	}
	return f
}

func (e *exam) lackingRights(ctx context.Context, in live.Installation) (lacking []string, err error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User:   "system:serviceaccount:" + in.Namespace + ":" + in.ServiceAccount,
		Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + in.Namespace},
	}
	for _, role := range chart.Roles(in.Namespace) {
		for _, rule := range role.Rules {
			for _, request := range requestsOf(rule, role.Namespace) {
				spec.ResourceAttributes = &request
				review, err := e.kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
				if err != nil {
					return nil, err
				}
				if !review.Status.Allowed {
					resource := strings.TrimSuffix(request.Resource+"/"+request.Subresource, "/")
					lacking = append(lacking, strings.TrimSpace(request.Verb+" "+resource+" "+request.Name))
				}
			}
		}
	}
	return lacking, nil
}

// requestsOf lists every request that a rule allows. Each of the chart's rules has one API group.
func requestsOf(rule rbacv1.PolicyRule, namespace string) []authorizationv1.ResourceAttributes {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	var requests []authorizationv1.ResourceAttributes
	for _, path := range rule.Resources {
		resource, subresource, _ := strings.Cut(path, "/")
		for _, name := range names {
			for _, verb := range rule.Verbs {
				requests = append(requests, authorizationv1.ResourceAttributes{
					Namespace: namespace, Verb: verb, Group: rule.APIGroups[0], Resource: resource, Subresource: subresource, Name: name,
				})
			}
		}
	}
	return requests
}
