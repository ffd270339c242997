package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/controlplane"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// A shadow is Dovetail in shadow mode. It has its own way into the account, so
// that its calls can be told from Karpenter's.
type shadow struct {
	*sandbox.Controller
	aws    *awsemu.Server
	server *httptest.Server
}

func (p *play) startShadow(ctx context.Context) (err error) {
	if err := p.awaitLeader(ctx, "Karpenter", false); err != nil {
		return err
	}
	config := p.box.Plane.Config()
	s := &shadow{aws: awsemu.New(p.box.Account, awsemu.Options{
		Cluster: awsemu.Cluster{Name: scenario.ClusterName, Endpoint: config.Host, CA: config.CAData, ServiceCIDR: controlplane.ServiceCIDR},
	})}
	s.aws.SetPolicy(awsemu.Policy{ReadOnly: true, Grant: []string{"ec2:Describe*", "ec2:Get*"}})
	s.server, p.shadow = httptest.NewServer(s.aws), s
	s.Controller, err = p.box.StartController("shadow", []string{"env", "AWS_ENDPOINT_URL=" + s.server.URL, p.dovetail, "controller", "--shadow"})
	return err
}

func (p *play) checkShadow(ctx context.Context) error {
	s := p.shadow
	defer s.server.Close()
	defer s.Stop()
	// The budget that has kept Karpenter from consolidating holds the shadow back too.
	p.karpenter.Stop()
	if err := p.act("shadow")(ctx); err != nil {
		return err
	}
	err := p.await(ctx, "the shadow has told what it would launch and remove", func(context.Context) (bool, error) {
		log, err := os.ReadFile(s.LogFile)
		return strings.Contains(string(log), `"would launch"`) && strings.Contains(string(log), `"would remove"`), errors.Join(err, s.Err())
	})
	if err != nil {
		return err
	}
	if err := p.showShadowMetrics(); err != nil {
		return err
	}
	if denied := s.aws.Denied(); len(denied) > 0 {
		return fmt.Errorf("the shadow called %s", denied[0].Action)
	}
	return p.checkAudit()
}

func (p *play) showShadowMetrics() error {
	response, err := http.Get(p.shadow.MetricsURL)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "dovetail_shadow_") {
			fmt.Fprint(p.out, "   ", line)
		}
	}
	return err
}

// checkAudit wants requests from Dovetail, and all of them reads.
func (p *play) checkAudit() error {
	log, err := os.ReadFile(p.box.Plane.AuditLog())
	if err != nil {
		return err
	}
	reads := 0
	for line := range strings.Lines(string(log)) {
		var event struct{ Verb, RequestURI, UserAgent string }
		if json.Unmarshal([]byte(line), &event) != nil || !strings.HasPrefix(event.UserAgent, "dovetail/") {
			continue // the last line may be unfinished
		}
		if !slices.Contains([]string{"get", "list", "watch"}, event.Verb) {
			return fmt.Errorf("the shadow sent %s %s", event.Verb, event.RequestURI)
		}
		reads++
	}
	if reads == 0 {
		return errors.New("the audit log has no request from the shadow")
	}
	fmt.Fprintf(p.out, "-- the shadow wrote nothing; it made %d reads of Kubernetes and %d of AWS\n", reads, len(p.shadow.aws.Calls()))
	return nil
}
