package report

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/allocation"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// A ledger adds up the rows of a [Cost], before they are rounded.
type ledger struct {
	by         Grouping
	use        capture.Use
	namespaces map[string]map[string]string
	// labelled holds the pods' own values of the label. A PodSpec lacks those that differ among replicas.
	labelled map[types.NamespacedName]string
	sums     map[rowID]*rowSum
	// perHour and perMonth are the whole bill.
	perHour, perMonth float64
}

type rowID struct {
	kind RowKind
	name string
}

type rowSum struct {
	rowID
	// dollars is the cost of an hour by resource, and unused that which buys none.
	dollars         allocation.Share
	unused          float64
	perMonth        float64
	pods, measured  int
	requested, used model.Resources
}

func (s *rowSum) perHour() float64 { return s.dollars.Total() + s.unused }

func newLedger(c *capture.Capture, s *model.Snapshot, by Grouping) *ledger {
	l := &ledger{by: by, use: c.Use(), namespaces: s.Namespaces, labelled: map[types.NamespacedName]string{}, sums: map[rowID]*rowSum{}}
	if key, ok := by.label(); ok {
		for _, pod := range manifest.All[*corev1.Pod](c.Objects) {
			l.labelled[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = pod.Labels[key]
		}
	}
	return l
}

func (l *ledger) sum(id rowID) *rowSum {
	if l.sums[id] == nil {
		l.sums[id] = &rowSum{rowID: id, requested: model.Resources{}, used: model.Resources{}}
	}
	return l.sums[id]
}

// rowOf keeps daemons apart. Only pools and workloads tell them from each other, since no team
// chose to run them.
func (l *ledger) rowOf(pod *model.Pod, n *model.Node) rowID {
	id := rowID{kind: RowPods}
	if pod.Spec.Owner.TiesToNode() {
		id.kind = RowDaemons
	}
	switch key, isLabel := l.by.label(); {
	case l.by == ByNodePool:
		id.name = n.Pool
	case l.by == ByWorkload:
		id.name = describeWorkload(pod.Spec.WorkloadID())
	case id.kind == RowDaemons:
	case isLabel:
		id.name = cmp.Or(l.labelled[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}], pod.Spec.Labels[key], l.namespaces[pod.Namespace][key])
	default:
		id.name = pod.Namespace
	}
	return id
}

// addFleet enters the cost of an hour.
func (l *ledger) addFleet(f fleet, prices *allocation.Prices) {
	items := bill.Itemize(f.snapshot, f.nodes)
	for i, n := range f.nodes {
		l.addNode(n, prices.Split(n), items.Nodes[i])
	}
	l.addUnused(RowUnusedCommitments, items.Unused)
	l.addUnused(RowEmptyReservations, items.EmptyReservations)
	l.perHour = bill.Of(f.snapshot, f.nodes, nil).Total
}

// addHours adds to the month so many hours like that of a ledger, which may be this one.
func (l *ledger) addHours(like *ledger, hours float64) {
	for id, sum := range like.sums {
		l.sum(id).perMonth += hours * sum.perHour()
	}
	l.perMonth += hours * like.perHour
}

func (l *ledger) addNode(n *model.Node, split allocation.Split, perHour float64) {
	free := model.Resources{}
	maps.Copy(free, n.Allocatable)
	for _, pool := range n.Devices { // These are not allocatable, or only while no claim has them.
		if name, known := model.PluginResources[pool.Driver]; known {
			free[name] = max(free[name], n.Capacity[name])
		}
	}
	for i, pod := range n.Pods {
		sum := l.sum(l.rowOf(pod, n))
		sum.pods, sum.dollars = sum.pods+1, sum.dollars.Plus(split.Pods[i].Times(perHour))
		sum.requested.Add(pod.Spec.Requests, 1)
		free.Add(pod.Spec.Requests, -1)
		if split.Claimed != nil {
			sum.requested.Add(split.Claimed[i], 1)
			free.Add(split.Claimed[i], -1)
		}
		if sample := l.use.Of(pod.Namespace, pod.Name); sample != nil && len(sample.Containers) > 0 {
			sum.measured++
			for _, container := range sample.Containers {
				sum.used.Add(model.ResourcesOf(container.Usage), 1)
			}
		}
	}
	id := rowID{kind: RowIdle}
	if l.by == ByNodePool {
		id.name = n.Pool
	}
	idle := l.sum(id)
	idle.dollars = idle.dollars.Plus(split.Idle.Times(perHour))
	maps.DeleteFunc(free, func(_ corev1.ResourceName, amount int64) bool { return amount < 0 })
	idle.requested.Add(free, 1)
}

func (l *ledger) addUnused(kind RowKind, perHour float64) {
	if perHour > 0 {
		l.sum(rowID{kind: kind}).unused = perHour
	}
}

// rows returns the rows by kind and then the dearest first, and their totals.
func (l *ledger) rows() (rows []CostRow, perHour, perMonth float64) {
	sums := slices.SortedFunc(maps.Values(l.sums), func(a, b *rowSum) int {
		return cmp.Or(slices.Index(rowKinds, a.kind)-slices.Index(rowKinds, b.kind), cmp.Compare(round(b.perMonth), round(a.perMonth)), cmp.Compare(a.name, b.name))
	})
	perHour, perMonth = roundTo(l.perHour, hourDecimals), roundTo(l.perMonth, monthDecimals)
	hourly := rounded(each(sums, (*rowSum).perHour), perHour, hourDecimals)
	monthly := rounded(each(sums, func(s *rowSum) float64 { return s.perMonth }), perMonth, monthDecimals)
	rows = make([]CostRow, len(sums))
	for i, s := range sums {
		parts := rounded([]float64{s.dollars.CPU, s.dollars.Memory, s.dollars.Accelerator, s.unused}, hourly[i], hourDecimals)
		rows[i] = CostRow{
			Kind: s.kind, Name: s.name, PerHour: hourly[i], PerMonth: monthly[i], CPUPerHour: parts[0], MemoryPerHour: parts[1], GPUPerHour: parts[2],
			Pods: s.pods, Requested: amountsOf(s.requested), GPUs: allocation.Accelerators(s.requested), MeasuredPods: s.measured,
		}
		if s.measured > 0 {
			rows[i].Used = new(amountsOf(s.used))
		}
	}
	return rows, perHour, perMonth
}

func amountsOf(r model.Resources) Amounts {
	return Amounts{float64(r[corev1.ResourceCPU]) / 1000, roundTo(float64(r[corev1.ResourceMemory])/(1<<30), 3)}
}
