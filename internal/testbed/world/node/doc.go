// Package node models what an EC2 instance does in a cluster: the work of its
// kubelet, CNI, device plugins and DRA drivers, and the cloud controller manager's
// on its behalf. No container runs. The sandbox and the simulator both use this one
// state machine, and each supplies an [API] and calls [Node.Sync].
//
// A node learns what it is from its user data alone, never from a forecast.
//
//	Booting ──bootTime──► NotReady ──the CNI starts──► Ready
//	                         ▲                           ▲
//	                         └──────► Unreachable ◄──────┘
//	                 while its zone has failed or its instance is not running
//
//	NotReady, Ready, Unreachable ──the Node object is deleted──► NodeDeleted
//	any state ──the instance is terminated──► Terminated
//
// A node registers as it leaves Booting. Once it has been Ready for agentTime,
// it advertises its devices and removes its startup taints. In NodeDeleted it
// goes on running its pods and, like a real kubelet, never registers again. To
// reach Terminated it deletes its Node object.
//
// A DRA driver runs while a pod of its DaemonSet does. It publishes one ResourceSlice
// each agentTime until its pool is complete. The slices go with the Node, or 30 seconds after the driver.
//
// Each pod bound to the node goes through these states, except that nothing
// changes while the node is cut off from the API server:
//
//	Waiting ──gets an address──► Starting ──podStartTime──► Running ──run time──► Succeeded
//	   │                            │                          │
//	   │ deleted                    │ deleted                  │ deleted, then podStopTime
//	   │                            ▼                          │ or the grace period
//	   └────────────────────────► removed ◄────────────────────┘
//
// Only a pod with [scenario.RunTimeAnnotation] has a run time. A deleted pod whose
// restartPolicy is Never or OnFailure is reported as Failed before it is removed.
// A pod frees its address when it succeeds or is removed.
package node
