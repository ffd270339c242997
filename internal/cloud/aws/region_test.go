package aws_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
)

func TestTheRegionComesFromInstanceMetadataIfNoneIsSet(t *testing.T) {
	for name, c := range map[string]struct {
		configured, disabled string
		status               int // 0 never answers
		asked                bool
		want                 string
	}{
		"none is set":       {status: http.StatusOK, asked: true, want: "eu-west-3"},
		"one is set":        {configured: "us-west-2", status: http.StatusOK, want: "us-west-2"},
		"it is disabled":    {disabled: "true", status: http.StatusOK, want: "AWS_EC2_METADATA_DISABLED"},
		"it refuses":        {status: http.StatusForbidden, asked: true, want: "403"},
		"it does not reply": {want: "deadline exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Bool
			mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if c.status == 0 {
					<-request.Context().Done()
					return
				}
				asked.Store(true)
				w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
				w.WriteHeader(c.status)
				answers := map[string]string{"/latest/api/token": "token", "/latest/dynamic/instance-identity/document": `{"region": "eu-west-3"}`}
				_, _ = io.WriteString(w, answers[request.URL.Path])
			}))
			defer mock.Close()
			useEndpoint(t, mock.URL)
			t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", mock.URL)
			t.Setenv("AWS_EC2_METADATA_DISABLED", c.disabled)
			t.Setenv("AWS_REGION", c.configured)

			options := providerOptions("1.34")
			if c.status == 0 {
				options.RegionTimeout = 50 * time.Millisecond
			}
			if p, err := aws.New(t.Context(), options); err == nil {
				want(t, "region", p.Region(), c.want)
			} else if !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "set AWS_REGION") {
				t.Errorf("got %v, want it to name AWS_REGION and %q", err, c.want)
			}
			want(t, "the service was asked", asked.Load(), c.asked)
		})
	}
}
