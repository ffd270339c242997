package snapshot

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const annotationPrefix = dovetail.Domain + "/"

const (
	evictionCostAdvice = `use dollars, from 0 to a million, such as "0.05"`
	booleanAdvice      = `use "true" or "false"`
)

// A poolSetting applies an annotation's value, or reports that it is bad.
type poolSetting struct {
	apply  func(pool *model.Pool, value string) bool
	advice string
}

var poolSettings = map[string]poolSetting{
	dovetail.AnnotationMinSavings: {
		func(pool *model.Pool, value string) bool {
			if share, ok := parsePercent(value); ok {
				pool.Disruption.MinSavings = model.Savings{Share: share}
				return true
			}
			amount, ok := parseDollars(value)
			if ok {
				pool.Disruption.MinSavings = model.Savings{PerHour: amount}
			}
			return ok
		},
		`use a share such as "10%" or dollars an hour such as "0.05"`,
	},
	dovetail.AnnotationEvictionCost: {
		func(pool *model.Pool, value string) bool {
			amount, ok := parseDollars(value)
			if ok {
				pool.Disruption.EvictionCost = model.Dollars{Set: true, Amount: amount}
			}
			return ok
		},
		evictionCostAdvice,
	},
	dovetail.AnnotationNodeOverhead: {
		func(pool *model.Pool, value string) bool {
			amount, ok := parseDollars(value)
			if ok {
				pool.NodeOverhead = model.Dollars{Set: true, Amount: amount}
			}
			return ok
		},
		`use dollars an hour, from 0 to a million, such as "0.02"`,
	},
	dovetail.AnnotationConsolidateBelow: {
		func(pool *model.Pool, value string) bool {
			share, ok := parseShare(value)
			if ok = ok && share > 0; ok {
				pool.Disruption.ConsolidateBelow = share
			}
			return ok
		},
		`use a share above 0% and up to 100%, such as "60%"`,
	},
	dovetail.AnnotationConsolidateInherited: {
		func(pool *model.Pool, value string) bool {
			pool.Disruption.ConsolidateInherited = value == "true"
			return value == "true" || value == "false"
		},
		booleanAdvice,
	},
	dovetail.AnnotationSurge: {
		func(pool *model.Pool, value string) (ok bool) {
			pool.Disruption.NoSurge, ok = parseNoSurge(value)
			return ok
		},
		booleanAdvice,
	},
	dovetail.AnnotationZoneBalance: {
		func(pool *model.Pool, value string) bool {
			mode := model.BalanceMode(value)
			ok := mode == model.BalancePreferred || mode == model.BalanceRequired || mode == model.BalanceOff
			if ok {
				pool.Balance.Mode = mode
			}
			return ok
		},
		`use "Preferred", "Required" or "Off"`,
	},
	dovetail.AnnotationZoneBalanceTolerance: {
		func(pool *model.Pool, value string) bool {
			share, ok := parseShare(value)
			if ok {
				pool.Balance.Tolerance = share
			}
			return ok
		},
		`use a share from 0% to 100%, such as "5%"`,
	},
	dovetail.AnnotationOnDemandShare: {
		func(pool *model.Pool, value string) bool {
			share, ok := parseShare(value)
			if ok {
				pool.OnDemandShare = share
			}
			return ok
		},
		`use a share from 0% to 100%, such as "30%"`,
	},
	dovetail.AnnotationJoinTimeout:    timeoutSetting(func(pool *model.Pool) *time.Duration { return &pool.StartTimeouts.Join }),
	dovetail.AnnotationStartupTimeout: timeoutSetting(func(pool *model.Pool) *time.Duration { return &pool.StartTimeouts.Startup }),
}

func timeoutSetting(field func(*model.Pool) *time.Duration) poolSetting {
	return poolSetting{
		func(pool *model.Pool, value string) bool {
			timeout, err := time.ParseDuration(value)
			switch {
			case value == "Never":
				*field(pool) = model.Never
			case err == nil && timeout >= time.Second && timeout <= 24*time.Hour:
				*field(pool) = timeout
			default:
				return false
			}
			return true
		},
		`use a duration from 1s to 24h, such as "20m", or "Never"`,
	}
}

// applySettings reads a pool's annotations. A bad one leaves the default in place.
func applySettings(pool *model.Pool, annotations map[string]string) []model.Notice {
	var notices []model.Notice
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		setting, known := poolSettings[name]
		switch value := annotations[name]; {
		case known && !setting.apply(pool, strings.TrimSpace(value)):
			notices = append(notices, badSetting("NodePool", pool.Name, name, value, setting.advice))
		case !known && strings.HasPrefix(name, annotationPrefix) && name != dovetail.AnnotationIgnoreFields:
			notices = append(notices, badSetting("NodePool", pool.Name, name, value,
				"a pool's settings are "+strings.Join(slices.Sorted(maps.Keys(poolSettings)), ", ")))
		}
	}
	return notices
}

// misplacedSettings finds settings on a pool's template, where they do nothing.
func misplacedSettings(pool string, templateAnnotations map[string]string) []model.Notice {
	var notices []model.Notice
	for _, name := range slices.Sorted(maps.Keys(poolSettings)) {
		if value, ok := templateAnnotations[name]; ok {
			notices = append(notices, badSetting("NodePool", pool, name, value, "it belongs in the pool's own metadata, not in spec.template"))
		}
	}
	return notices
}

func parseNumber(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && !math.IsInf(n, 0)
}

// parseDollars reads "0.25" or "$0.25". The upper limit keeps sums of such amounts finite.
func parseDollars(text string) (float64, bool) {
	const most = 1e6
	n, ok := parseNumber(strings.TrimPrefix(strings.TrimSpace(text), "$"))
	return n, ok && n <= most
}

func parsePercent(text string) (float64, bool) {
	number, isPercent := strings.CutSuffix(text, "%")
	n, ok := parseNumber(number)
	return n / 100, isPercent && ok && n <= 100
}

// parseShare reads "60%" or "0.6".
func parseShare(text string) (float64, bool) {
	if share, ok := parsePercent(text); ok {
		return share, true
	}
	n, ok := parseNumber(text)
	return n, ok && n <= 1
}
