package page

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// A timeline is a lane for each node above some charts, all on one time axis.
// Places along it are shares of its width, and heights are in pixels.
type timeline struct {
	Lanes              []lane
	Height, LaneHeight float64
	// Labelled reports that lanes are tall enough for text.
	Labelled bool
	Legend   []legendEntry
	Charts   []chart
	Ticks    []mark
	// Marks are the scenario's report steps.
	Marks []mark
}

type lane struct {
	Y float64
	// From starts the boot, which lasts for Boot of the whole Length.
	From, Boot, Length  float64
	Class, Label, Title string
}

type legendEntry struct {
	Class, Reason string
	Nodes         int
}

type mark struct {
	X     float64
	Label string
}

// A chart is a step line in a box of [columns] by 100.
type chart struct{ Title, Top, Class, Path string }

const (
	columns = 1000
	// Lanes share this height until they are as thin as can still be seen, and
	// then twice that.
	lanesHeight           = 480.0
	thickest, thinnest    = 18.0, 1.0
	stillRunning, deleted = "Still running", "Deleted"
)

var series = []struct {
	title, class string
	value        func(record.Sample) float64
	format       func(float64) string
}{
	{"Cost", "cost", func(s record.Sample) float64 { return s.CostPerHour }, hourly},
	{"Pods not running", "pending", func(s record.Sample) float64 { return float64(s.NotRunning()) }, whole},
	{"Evictions so far", "evictions", func(s record.Sample) float64 { return float64(s.Evictions) }, whole},
}

func whole(n float64) string { return strconv.Itoa(int(n)) }

// reasonClasses gives each kind of reason its colour. Others share one.
var reasonClasses = map[string]string{
	stillRunning: "running", "Empty": "empty", "Underutilized": "underused", "Unbalanced": "underused", "OnDemandShare": "underused",
	"Drifted": "drifted", "Expiring": "expired", "Expired": "expired",
	"Interrupted": "interrupted", "spot_interrupted": "interrupted",
	"Unhealthy": "failed", "NeverJoined": "failed", "EndedEarly": "failed", "NeverInitialized": "failed", "NeverUsed": "failed",
}

// scales are the extremes over all the runs of a page.
type scales struct {
	seconds float64
	lanes   int
	tops    []float64
}

func scalesOf(runs []Run) scales {
	s := scales{seconds: 1, tops: make([]float64, len(series))}
	for _, run := range runs {
		s.seconds, s.lanes = max(s.seconds, run.Result.Seconds), max(s.lanes, len(run.Result.Lifetimes))
		for _, sample := range run.Result.Series {
			for i := range series {
				s.tops[i] = max(s.tops[i], series[i].value(sample))
			}
		}
	}
	return s
}

func newTimeline(r *record.Result, s scales) *timeline {
	if s.lanes == 0 && slices.Max(s.tops) == 0 {
		return nil
	}
	lanes := float64(max(1, s.lanes))
	pitch := min(thickest, max(lanesHeight/lanes, min(thinnest, 2*lanesHeight/lanes)))
	t := &timeline{Height: math.Ceil(pitch * lanes), LaneHeight: pitch, Labelled: pitch >= 12, Ticks: ticks(s.seconds)}
	if pitch >= 4 {
		t.LaneHeight--
	}
	reasons := map[string]int{}
	for i, life := range r.Lifetimes {
		l, reason := laneOf(life, r.Seconds, s.seconds)
		l.Y = math.Round(100*pitch*float64(i)) / 100
		t.Lanes = append(t.Lanes, l)
		reasons[reason]++
	}
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		t.Legend = append(t.Legend, legendEntry{cmp.Or(reasonClasses[reason], "other"), reason, reasons[reason]})
	}
	for i, c := range series {
		t.Charts = append(t.Charts, chart{c.title, c.format(s.tops[i]), c.class, steps(r, c.value, s.seconds, s.tops[i])})
	}
	for _, report := range r.Reports {
		t.Marks = append(t.Marks, mark{report.Seconds / s.seconds, report.Name + " (" + span(report.Seconds) + ")"})
	}
	return t
}

func laneOf(life record.Lifetime, runEnd, width float64) (l lane, reason string) {
	end, reason := runEnd, cmp.Or(life.Reason, stillRunning)
	if life.Removed != nil {
		end, reason = *life.Removed, cmp.Or(life.Reason, deleted)
	}
	ready := end
	if life.Ready != nil {
		ready = *life.Ready
	}
	// The shortest life must still show.
	const narrowest = 0.002
	return lane{
		From: life.Launched / width, Boot: (ready - life.Launched) / width, Length: max(narrowest, (end-life.Launched)/width),
		Class: cmp.Or(reasonClasses[reason], "other"), Label: life.Type,
		Title: fmt.Sprintf("%s: %s %s in %s at %s, from %s to %s. %s.",
			cmp.Or(life.Node, life.ID), life.CapacityType, life.Type, life.Zone, hourly(life.PricePerHour), span(life.Launched), span(end), reason),
	}, reason
}

// steps outlines the area under a series. Where samples share a column it draws
// the highest, so that no spike is lost.
func steps(r *record.Result, value func(record.Sample) float64, width, top float64) string {
	x := func(seconds float64) int { return int(columns * seconds / width) }
	var path strings.Builder
	path.WriteString("M0 100")
	for rest := r.Series; len(rest) > 0; {
		column, highest, last := x(rest[0].Seconds), 0.0, 0.0
		for ; len(rest) > 0 && x(rest[0].Seconds) == column; rest = rest[1:] {
			last = value(rest[0])
			highest = max(highest, last)
		}
		fmt.Fprintf(&path, "H%dV%.1f", column, 100-100*ratio(highest, top))
		if last != highest {
			fmt.Fprintf(&path, "V%.1f", 100-100*ratio(last, top))
		}
	}
	fmt.Fprintf(&path, "H%dV100", x(r.Seconds))
	return path.String()
}

const minute, hour, day = 60, 60 * 60, 24 * 60 * 60

// ticks marks round times, at most eight of them.
func ticks(width float64) []mark {
	const most = 8
	step := math.Ceil(width/most/day) * day
	for _, round := range slices.Backward([]float64{1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 3 * hour, 6 * hour, 12 * hour}) {
		if width/round <= most {
			step = round
		}
	}
	var marks []mark
	// The last label needs room to its right.
	for t := 0.0; t < 0.95*width; t += step {
		marks = append(marks, mark{t / width, span(t)})
	}
	return marks
}

// span words a length of time in its two largest units.
func span(seconds float64) string {
	n := int(math.Round(seconds))
	sizes, names := []int{day, hour, minute, 1}, "dhms"
	for i, size := range sizes[:len(sizes)-1] {
		if n < size {
			continue
		}
		text := strconv.Itoa(n/size) + names[i:i+1]
		if rest := n % size / sizes[i+1]; rest > 0 {
			text += " " + strconv.Itoa(rest) + names[i+1:i+2]
		}
		return text
	}
	return strconv.Itoa(n) + "s"
}
