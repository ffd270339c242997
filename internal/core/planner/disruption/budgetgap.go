package disruption

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Users often take a budget with a schedule to mean "disrupt only in this window". It only
// limits disruption inside the window: outside, nothing is limited unless another budget says
// so.

const week = 7 * 24 * time.Hour

// someSunday starts the week in which schedules are examined, so that a finding
// does not change with the date.
var someSunday = time.Date(2023, time.January, 1, 0, 0, 0, 0, time.UTC)

// A gap is the time between two windows of a budget.
type gap struct {
	start  time.Time
	length time.Duration
}

// gapAround finds the reasons that a budget allows in its window, and that no
// budget limits once the window has closed.
func gapAround(b budget, all []budget, limited []model.Reason) (model.Cause, bool) {
	if b.schedule == nil || b.amount == 0 {
		return model.Cause{}, false
	}
	gaps := b.gaps()
	var reasons []string
	for _, reason := range limited {
		unlimited := func(g gap) bool {
			return !slices.ContainsFunc(all, func(other budget) bool {
				active, _ := other.activeAt(g.start)
				return active && other.covers(reason)
			})
		}
		if b.covers(reason) && slices.ContainsFunc(gaps, unlimited) {
			reasons = append(reasons, string(reason))
		}
	}
	cause := model.Cause{Reason: model.BudgetGap, Subject: b.String(), Key: strings.Join(reasons, ", "), Detail: b.complement(gaps, reasons)}
	return cause, len(reasons) > 0
}

// gaps returns the gaps that follow the windows of one week, or the next window.
func (b budget) gaps() []gap {
	const most = 7 * 24
	var gaps []gap
	start := b.schedule.Next(someSunday.Add(-time.Second))
	for tried := 0; tried < most && !start.IsZero() && (tried == 0 || start.Before(someSunday.Add(week))); tried++ {
		end, next := start.Add(b.Duration), b.schedule.Next(start)
		if next.After(end) {
			gaps = append(gaps, gap{end, next.Sub(end)})
		}
		start = next
	}
	return gaps
}

// complement returns, as YAML, budgets that would allow nothing during the gaps.
func (b budget) complement(gaps []gap, reasons []string) string {
	const mostWorded = 4
	type slot struct {
		hour, minute int
		length       time.Duration
	}
	var slots []slot
	days := map[slot][]string{}
	for _, g := range gaps {
		s := slot{g.start.Hour(), g.start.Minute(), g.length}
		if days[s] == nil {
			slots = append(slots, s)
		}
		days[s] = append(days[s], strconv.Itoa(int(g.start.Weekday())))
	}
	if len(slots) > mostWorded || !b.weekly() {
		return `a budget with nodes: "0" whose schedule and duration cover the rest of the time`
	}
	var budgets []string
	for _, s := range slots {
		slices.Sort(days[s])
		weekdays := strings.Join(days[s], ",")
		if len(days[s]) == 7 {
			weekdays = "*"
		}
		none := model.Budget{Nodes: "0", Reasons: reasons, Schedule: fmt.Sprintf("%d %d * * %s", s.minute, s.hour, weekdays), Duration: s.length}
		budgets = append(budgets, "{"+budget{Budget: none}.String()+"}")
	}
	return strings.Join(budgets, " and ")
}

// weekly reports whether the schedule is the same in every week.
func (b budget) weekly() bool {
	const dayOfMonth, month = 2, 3
	if fields := strings.Fields(b.Schedule); len(fields) > month {
		return fields[dayOfMonth] == "*" && fields[month] == "*"
	}
	return slices.Contains([]string{"@weekly", "@daily", "@midnight", "@hourly"}, b.Schedule)
}
