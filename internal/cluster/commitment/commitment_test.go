package commitment_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const example = `version: 1
savingsPlans:
  - {type: Compute, dollarsPerHour: 12.5, discount: 28%, ends: 2028-03-01}
  - {type: EC2Instance, family: m6a, dollarsPerHour: 3, discount: 40%}
reservedInstances:
  - {instanceType: r6i.2xlarge, count: 10, dollarsPerHour: 0.31, zone: us-east-1a}  # each
`

var march = time.Date(2028, time.March, 1, 0, 0, 0, 0, time.UTC)

func plan(fields string) string     { return "version: 1\nsavingsPlans: [{" + fields + "}]" }
func reserved(fields string) string { return "version: 1\nreservedInstances: [{" + fields + "}]" }

// resolve returns a good file's commitments, and its warnings' messages.
func resolve(t *testing.T, text string, atAWS ...cloud.Commitment) ([]*model.Commitment, string) {
	t.Helper()
	file, problems := commitment.Parse(text)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	commitments, warnings := file.Resolve(&cloud.Inventory{Catalog: catalog.Builtin(), Commitments: atAWS})
	var messages []string
	for _, w := range warnings {
		messages = append(messages, w.Message())
	}
	return commitments, strings.Join(messages, "\n")
}

func TestAFileReadsTheSameHoweverItIsWritten(t *testing.T) {
	want := []*model.Commitment{
		{Name: "savingsPlans[0]", Kind: model.ComputeSavingsPlan, PerHour: 12.5, Amount: 12.5, Discount: 0.28, Ends: march},
		{Name: "savingsPlans[1]", Kind: model.InstanceSavingsPlan, PerHour: 3, Amount: 3, Discount: 0.4, Family: "m6a"},
		{Name: "reservedInstances[0]", Kind: model.ZonalReservedInstances, PerHour: 3.1, Amount: 10, InstanceType: "r6i.2xlarge", Zone: "us-east-1a",
			Rates: map[string]float64{"r6i.2xlarge": 1}},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(example))
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := commitment.Text(&corev1.ConfigMap{BinaryData: map[string][]byte{commitment.Key: utf16}})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":          example,
		"Windows":        "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n"),
		"UTF-16":         decoded,
		"separators":     "---\n" + example + "---\n",
		"quoted":         strings.NewReplacer("n: 1", `n: "1"`, "12.5", `"12.5"`, "28%", `"28 %"`, "10", `'10'`, "2028-03-01", `"2028-03-01"`).Replace(example),
		"other spelling": strings.NewReplacer("28%", "0.28", "10", "10.0", "m6a", "M6a", "Compute", "compute", "2028-03-01", "2028-03-01T01:00:00+01:00").Replace(example),
		"nulls":          strings.Replace(example, "40%", "40%, id: null, ends: ", 1),
		"merged":         strings.NewReplacer("{type: Compute", "&a {type: Compute", "{type: EC2", "{<<: *a, ends: null, type: EC2").Replace(example),
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings := resolve(t, text)
			if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" || warnings != "" {
				t.Errorf("(-want +got):\n%s%s", diff, warnings)
			}
		})
	}
}

func TestABadFileIsRefusedWithItsCause(t *testing.T) {
	edited := func(from, to string) string { return strings.Replace(example, from, to, 1) }
	for text, want := range map[string]string{
		"":                                    "`version: 1` is missing",
		edited("version: 1", ""):              "`version: 1` is missing",
		edited("version: 1", "version: 2"):    `version is "2"`,
		edited("savingsPlans", "savingPlans"): `unknown field "savingPlans"`,
		example + "savingsPlans: []":          `"savingsPlans" already defined`,
		example + "---\n" + example:           "a second YAML document",
		"version: 1\nsavingsPlans: {id: a}":   "savingsPlans: want a list",
		"version: 1\nsavingsPlans: [a]":       "savingsPlans[0]: want the fields id, type",
		"version: [":                          "line 1",
		edited("40%", "40"):                   `savingsPlans[1]: discount is "40": want a share`,
		edited("40%", "100%"):                 `savingsPlans[1]: discount is "100%"`,
		edited("40%", "-4%"):                  `savingsPlans[1]: discount is "-4%"`,
		edited("40%", "[40%]"):                "savingsPlans[1]: discount: want a single value",
		edited("40%", "40%, discount: 1%"):    `savingsPlans[1]: line 4: mapping key "discount" already defined`,
		edited("40%", "40%, count: 1"):        `savingsPlans[1]: unknown field "count"`,
		edited("12.5", "12,5"):                `savingsPlans[0]: unknown field "5"`,
		edited("12.5", "NaN"):                 `savingsPlans[0]: dollarsPerHour is "NaN"`,
		edited("12.5", ".inf"):                `savingsPlans[0]: dollarsPerHour is ".inf"`,
		edited("12.5", "1e308"):               `savingsPlans[0]: dollarsPerHour is "1e308"`,
		edited("0.31", "-0.31"):               `reservedInstances[0]: dollarsPerHour is "-0.31"`,
		edited("10", "2.5"):                   `reservedInstances[0]: count is "2.5": want a whole number`,
		edited("2028-03-01", "01/03/2028"):    `savingsPlans[0]: ends is "01/03/2028"`,
		edited("Compute", "SageMaker"):        `savingsPlans[0]: type is "SageMaker": want Compute or EC2Instance`,
		edited("EC2Instance", "Compute"):      "savingsPlans[1]: a Compute plan covers every family",
		edited("family: m6a, ", ""):           "savingsPlans[1]: give family, or else an id",
		edited("m6a", "m6z"):                  "savingsPlans[1]: no instance family m6z",
		edited("r6i.2xlarge", "r6i.3xlarge"):  "reservedInstances[0]: no instance type r6i.3xlarge",
		edited("us-east-1a", "use1-az1"):      "reservedInstances[0]: no zone use1-az1 is known: the zones are us-east-1a, ",
		reserved("instanceType: m5.large"):    "reservedInstances[0]: give count and dollarsPerHour",
		plan("id: a}, {id: b}, {id: a"):       "savingsPlans[2]: id a is also that of savingsPlans[0]",
		plan("id: a b"):                       `savingsPlans[0]: id is "a b"`,
		plan("type: x}, {type: z"):            "EC2Instance\nsavingsPlans[1]: type",
		plan(strings.Repeat("}, {", 200)):     "there are 201 entries, and the limit is 200",
		example + strings.Repeat("#", 64<<10): "limit of 64 KiB",
	} {
		file, problems := commitment.Parse(text)
		if file != nil {
			problems = file.Check(catalog.Builtin())
		}
		if err := errors.Join(problems...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.400s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestRegionalReservedInstancesCoverTheirFamilyBySize(t *testing.T) {
	for _, tc := range []struct {
		reserved, running string
		want              float64
	}{
		{"m5.xlarge", "m5.large", 0.5},
		{"m5.xlarge", "m5.12xlarge", 12},
		{"m5.xlarge", "m5d.xlarge", 0},
		{"t3.small", "t3.nano", 0.25},
		{"m6g.large", "m6g.medium", 0.5},
		// AWS's table gives these 32, 96, 128, 144 and 192, where a large has 4.
		{"a1.large", "a1.metal", 8},
		{"z1d.large", "z1d.metal", 24},
		{"c6g.large", "c6g.metal", 32},
		{"c5n.large", "c5n.metal", 36},
		{"m5.metal", "m5.large", 1.0 / 48},
		{"m7i.xlarge", "m7i.metal-24xl", 24},
		{"g5.xlarge", "g5.xlarge", 1},
		{"g5.xlarge", "g5.2xlarge", 0},
		{"inf2.xlarge", "inf2.8xlarge", 0},
	} {
		got, _ := resolve(t, reserved("count: 2, dollarsPerHour: 0, instanceType: "+tc.reserved))
		if c := got[0]; c.Rates[tc.running] != tc.want || c.Kind != model.RegionalReservedInstances || c.Amount != 2 || c.PerHour != 0 {
			t.Errorf("%s uses %v of a reserved %s, want %v: %+v", tc.running, c.Rates[tc.running], tc.reserved, tc.want, c)
		}
	}
}

func TestAnEntryWithAnID(t *testing.T) {
	rates := map[string]float64{"m5.large": 0.7 * catalog.Builtin().OnDemand["m5.large"]}
	atAWS := []cloud.Commitment{
		{ID: "empty", Kind: model.ComputeSavingsPlan, PerHour: 1},
		{ID: "ri", Kind: model.ZonalReservedInstances, PerHour: 0.5, InstanceType: "m5.large", Count: 4, Zone: "us-east-1b", Ends: march},
		{ID: "sp", Kind: model.InstanceSavingsPlan, PerHour: 10, Family: "m5", Rates: rates, Ends: march},
	}
	ofPlan := func(dollars float64) *model.Commitment {
		return &model.Commitment{Name: "savingsPlans[0]", Kind: model.InstanceSavingsPlan, PerHour: dollars, Amount: dollars, Family: "m5", Rates: rates, Ends: march}
	}
	ofReserved := func(count float64) *model.Commitment {
		return &model.Commitment{Name: "reservedInstances[0]", Kind: model.ZonalReservedInstances, PerHour: count / 2, Amount: count,
			InstanceType: "m5.large", Zone: "us-east-1b", Rates: map[string]float64{"m5.large": 1}, Ends: march}
	}
	for _, tc := range []struct {
		name, text string
		want       *model.Commitment
		warning    string
	}{
		{"takes all of a plan", plan("id: sp"), ofPlan(10), ""},
		{"takes a share of a plan", plan("id: sp, dollarsPerHour: 4, discount: 29%, ends: 2028-03-01"), ofPlan(4), ""},
		{"takes all the instances", reserved("id: ri"), ofReserved(4), ""},
		{"takes some of the instances", reserved("id: ri, count: 1, dollarsPerHour: 0.501"), ofReserved(1), ""},
		{"covers nothing without rates", plan("id: empty"),
			&model.Commitment{Name: "savingsPlans[0]", Kind: model.ComputeSavingsPlan, PerHour: 1, Amount: 1, Rates: map[string]float64{}}, ""},
		{"gives way to AWS's plan", plan("id: sp, type: Compute, dollarsPerHour: 11, discount: 50%, ends: 2029-03-01"), ofPlan(10),
			"savingsPlans[0]: AWS's values for id sp are used: type is Compute, and AWS has EC2Instance; dollarsPerHour is 11, and AWS has 10; " +
				"discount is 50%, and AWS has from 30% to 30%; ends is 2029-03-01, and AWS has 2028-03-01"},
		{"gives way to AWS's instances", reserved("id: ri, instanceType: c5.large, zone: us-east-1a, count: 5, dollarsPerHour: 0.2"), ofReserved(4),
			"instanceType is c5.large, and AWS has m5.large; zone is us-east-1a, and AWS has us-east-1b; count is 5, and AWS has 4; dollarsPerHour is 0.2, and AWS has 0.5"},
		{"is left out while unknown", plan("id: new, dollarsPerHour: 4"), nil, "savingsPlans[0]: new has not been read from AWS yet; the entry is left out"},
		{"is left out of the wrong list", plan("id: ri"), nil, "ri belongs in the other list"},
		{"counts as stated while unknown", plan("id: new, type: Compute, dollarsPerHour: 4, discount: 25%"),
			&model.Commitment{Name: "savingsPlans[0]", Kind: model.ComputeSavingsPlan, PerHour: 4, Amount: 4, Discount: 0.25}, "its stated fields are used"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, warning := resolve(t, tc.text, atAWS...)
			if diff := cmp.Diff(tc.want, append(got, nil)[0]); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !strings.Contains(warning, tc.warning) || tc.warning == "" && warning != "" {
				t.Errorf("got the warning %q, want %q", warning, tc.warning)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(example)
	f.Add(reserved("id: a, count: 1"))
	f.Add("&a {version: 1, savingsPlans: [*a, {<<: *a}]}")
	f.Fuzz(func(t *testing.T, text string) {
		file, problems := commitment.Parse(text)
		if (file == nil) == (len(problems) == 0) {
			t.Fatalf("got the file %v and the problems %v", file, problems)
		}
		if file == nil {
			return
		}
		commitments, _ := file.Resolve(&cloud.Inventory{Catalog: catalog.Builtin()})
		for _, c := range commitments {
			if sum := c.PerHour + c.Amount + c.Discount; math.IsNaN(sum) || math.IsInf(sum, 0) || min(c.PerHour, c.Amount, c.Discount) < 0 || c.Discount >= 1 {
				t.Errorf("got %+v", c)
			}
		}
	})
}
