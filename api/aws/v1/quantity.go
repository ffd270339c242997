package v1

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// ErrQuantityOutOfRange is the error of [ParseKubeletQuantity] for an exponent of 100 or more, of either sign.
var ErrQuantityOutOfRange = errors.New("the exponent is out of range")

var vastExponent = regexp.MustCompile(`[eE][+-]?0*[1-9]\d{2,}$`)

// ParseKubeletQuantity reads a reservation or an eviction threshold. The CRD allows text
// such as 1e-999999999, on which [resource.ParseQuantity] would work for minutes.
func ParseKubeletQuantity(text string) (resource.Quantity, error) {
	if vastExponent.MatchString(text) {
		return resource.Quantity{}, ErrQuantityOutOfRange
	}
	return resource.ParseQuantity(text)
}

// IsKubeletExpression reports whether a value of kubeReserved or systemReserved is a CEL expression.
func IsKubeletExpression(text string) bool {
	_, err := ParseKubeletQuantity(text)
	return err != nil && !errors.Is(err, ErrQuantityOutOfRange)
}
