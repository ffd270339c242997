package chart

import (
	"context"
	"errors"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"sigs.k8s.io/yaml"
)

// A Role is one set of rights that the chart grants the controller.
type Role struct {
	// Suffix follows the release's name in the names of the role and its binding.
	Suffix string
	// Namespace is where the rules hold. Empty means everywhere.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// Roles returns every right of a controller that is installed in namespace.
func Roles(namespace string) []Role {
	return []Role{
		{Rules: rules("cluster")},
		{Namespace: namespace, Rules: rules("namespace")},
		{Suffix: "-network", Namespace: metav1.NamespaceSystem, Rules: rules("kube-system")},
	}
}

func rules(name string) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	data, err := files.ReadFile("rbac/" + name + ".yaml")
	if err := errors.Join(err, yaml.UnmarshalStrict(data, &rules)); err != nil {
		panic(err) // the files are part of the binary
	}
	return rules
}

// Grant gives a service account the controller's rights, by creating the roles
// and bindings of a release that has the account's name and namespace.
func Grant(ctx context.Context, client rbacclient.RbacV1Interface, namespace, serviceAccount string) error {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: serviceAccount}}
	for _, role := range Roles(namespace) {
		meta := metav1.ObjectMeta{Namespace: role.Namespace, Name: serviceAccount + role.Suffix}
		ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Name: meta.Name}
		var roleErr, bindingErr error
		if role.Namespace == "" {
			ref.Kind = "ClusterRole"
			_, roleErr = client.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: role.Rules}, metav1.CreateOptions{})
			_, bindingErr = client.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}, metav1.CreateOptions{})
		} else {
			ref.Kind = "Role"
			_, roleErr = client.Roles(role.Namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: role.Rules}, metav1.CreateOptions{})
			_, bindingErr = client.RoleBindings(role.Namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: ref, Subjects: subjects}, metav1.CreateOptions{})
		}
		if err := errors.Join(roleErr, bindingErr); err != nil {
			return fmt.Errorf("granting the %s %s: %w", ref.Kind, meta.Name, err)
		}
	}
	return nil
}
