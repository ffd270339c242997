# Prometheus alerting rules. They expect the controller's job to be named dovetail.
groups:
  - name: dovetail
    rules:
      - alert: DovetailHasNoLeader
        # Only the leader reports this metric.
        expr: absent(karpenter_cluster_state_synced{job="dovetail"} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No Dovetail replica is leading, so no node is launched or drained.
          description: Check the controller's pods and logs, and who holds the lease karpenter-leader-election.

      - alert: DovetailPanicking
        # A loop that panics at its first pass is first scraped with a count above 0.
        expr: |
          sum by (loop) (
            increase(dovetail_panics_total{job="dovetail"}[10m]) > 0
            or (dovetail_panics_total{job="dovetail"} > 0 unless dovetail_panics_total{job="dovetail"} offset 10m)
          )
        labels: {severity: critical}
        annotations:
          summary: "Dovetail's {{ $labels.loop }} loop has panicked, and does no work for as long as it goes on doing so."
          description: The other loops go on. Report the stack in the log, with the output of `dovetail snapshot`.

      - alert: DovetailPodsUnschedulable
        expr: max(karpenter_scheduler_unschedulable_pods_count{job="dovetail"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pending pods can get no node."
          description: Their events give the reason, and so does `dovetail plan`.

      - alert: DovetailLaunchesFailing
        expr: max by (nodepool, reason) (dovetail_launch_failures{job="dovetail"}) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes in a row of pool {{ $labels.nodepool }} have failed their pods: {{ $labels.reason }}."
          description: Launches for those pods are backing off. See the events of the pods and of the pool.

      - alert: DovetailNodeClassNotReady
        expr: max by (name) (operator_ec2nodeclass_status_condition_count{job="dovetail", type="Ready", status!="True"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "EC2NodeClass {{ $labels.name }} is not ready, so its pools launch nothing."
          description: "Run `kubectl describe ec2nodeclass {{ $labels.name }}`."

      - alert: DovetailAWSDataStale
        # List prices hardly move, and many private clusters can never read them.
        expr: time() - min by (source, call) (dovetail_aws_data_stale_since_timestamp_seconds{job="dovetail", source!="on-demand-prices"}) > 900
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.call }} has failed for {{ $value | humanizeDuration }}."
          description: Nodes are launched from the last good answer. None is consolidated or drifted until the call works again.

      - alert: DovetailSubnetLow
        expr: |
          max by (subnet, zone) (dovetail_subnet_spare_addresses{job="dovetail"} / dovetail_subnet_size_addresses{job="dovetail"}) < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Subnet {{ $labels.subnet }} in {{ $labels.zone }} has {{ $value | humanizePercentage }} of its addresses to spare."
          description: Add a subnet in that zone, or lower the CNI's warm targets. `dovetail doctor` says what that would free.

      - alert: DovetailNodesWithoutAddresses
        expr: max by (nodepool) (dovetail_nodes_without_addresses{job="dovetail"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes of pool {{ $labels.nodepool }} can get no more pod addresses."
          description: They are closed to new pods until their subnet has room.

      - alert: DovetailNodePoolNearLimit
        expr: |
          max by (nodepool, resource_type) (karpenter_nodepools_usage{job="dovetail"} / (karpenter_nodepools_limit{job="dovetail"} > 0)) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Pool {{ $labels.nodepool }} uses {{ $value | humanizePercentage }} of its limit on {{ $labels.resource_type }}."
          description: At the limit, pods stay pending.

      - alert: DovetailDrainStuck
        expr: max by (name) (operator_nodeclaim_termination_current_time_seconds{job="dovetail"}) > 3600
        labels: {severity: warning}
        annotations:
          summary: "NodeClaim {{ $labels.name }} has been draining for {{ $value | humanizeDuration }}."
          description: The node's events name the PodDisruptionBudget or the pod that holds it.

      - alert: DovetailCommitmentUnused
        # Sums over an hour, so that a change of leader does not start the wait again.
        expr: |
          sum by (commitment, kind) (sum_over_time(dovetail_unused_commitment_dollars_per_hour{job="dovetail"}[1h]))
          / sum by (commitment, kind) (sum_over_time(dovetail_commitment_dollars_per_hour{job="dovetail"}[1h])) > 0.1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the commitment {{ $labels.commitment }} is paid for and not used."
          description: "`dovetail plan` says what keeps it from being used. If other workloads use it, lower the cluster's share."
