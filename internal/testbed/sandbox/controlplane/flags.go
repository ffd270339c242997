package controlplane

import (
	"fmt"
	"os"
)

// ServiceCIDR is the range that Services take their addresses from.
const ServiceCIDR = "172.20.0.0/16"

// The rate limit of the scheduler and of the controller manager.
const clientQPS, clientBurst = 500, 1000

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata}]
`

// programEnv trades the programs' memory for processor time, which is what a sandbox runs out of.
var programEnv = []string{"GOGC=300"}

// writeFiles writes the keys and settings that the flags name.
func (cp *ControlPlane) writeFiles() error {
	var err error
	if cp.ca, err = newAuthority(); err != nil {
		return err
	}
	cert, key, err := cp.ca.issue(User{Name: apiServer})
	if err != nil {
		return err
	}
	for name, data := range map[string][]byte{
		"ca.crt": cp.ca.pem, "server.crt": cert, "server.key": key, "audit.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(cp.path(name), data, 0o600); err != nil {
			return err
		}
	}
	return cp.writeSchedulerConfig()
}

func (cp *ControlPlane) flags(program string) []string {
	switch program {
	case etcd:
		return cp.etcdFlags()
	case apiServer:
		return cp.apiServerFlags()
	case controllerManager:
		return []string{
			"--kubeconfig=" + cp.Kubeconfig(), "--leader-elect=false", "--secure-port=0",
			fmt.Sprint("--kube-api-qps=", clientQPS), fmt.Sprint("--kube-api-burst=", clientBurst),
			// The long grace period lets simulated nodes renew their leases rarely.
			"--node-monitor-grace-period=5m",
			"--controllers=deployment,replicaset,daemonset,statefulset,job,cronjob,ttl-after-finished,disruption,namespace," +
				"garbagecollector,podgc,nodelifecycle,taint-eviction-controller,endpointslice,resourcequota,resourceclaim-controller",
		}
	default:
		return []string{"--config=" + cp.path(schedulerConfig), "--secure-port=0"}
	}
}

func (cp *ControlPlane) etcdFlags() []string {
	peer := loopbackURL("http", cp.peerPort)
	return []string{
		"--data-dir=" + cp.path("etcd"), "--unsafe-no-fsync",
		"--listen-client-urls=" + loopbackURL("http", cp.etcdPort),
		"--advertise-client-urls=" + loopbackURL("http", cp.etcdPort),
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}
}

func (cp *ControlPlane) apiServerFlags() []string {
	flags := []string{
		"--etcd-servers=" + loopbackURL("http", cp.etcdPort),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		fmt.Sprint("--secure-port=", cp.apiPort),
		"--tls-cert-file=" + cp.path("server.crt"), "--tls-private-key-file=" + cp.path("server.key"),
		"--client-ca-file=" + cp.path("ca.crt"), "--authorization-mode=RBAC",
		"--service-account-key-file=" + cp.path("server.key"),
		"--service-account-signing-key-file=" + cp.path("server.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=" + ServiceCIDR,
		"--disable-admission-plugins=ServiceAccount",
		"--enable-admission-plugins=ExtendedResourceToleration", // as on EKS
		"--allow-privileged",
		// Queueing and counting objects cost processor time, and no client here needs fairness.
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--etcd-count-metric-poll-period=0",
		// Streamed lists need a newer etcd than conda-forge's.
		"--feature-gates=WatchList=false",
	}
	if cp.opts.Audit {
		flags = append(flags, "--audit-policy-file="+cp.path("audit.yaml"), "--audit-log-path="+cp.AuditLog())
	}
	return flags
}

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port)
}
