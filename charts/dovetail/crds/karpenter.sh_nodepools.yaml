apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    singular: nodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.template.spec.nodeClassRef.name
      name: NodeClass
      type: string
    - jsonPath: .status.nodes
      name: Nodes
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.weight
      name: Weight
      priority: 1
      type: integer
    - jsonPath: .status.resources.cpu
      name: CPU
      priority: 1
      type: string
    - jsonPath: .status.resources.memory
      name: Memory
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          A NodePool says which nodes may be launched, how many, and when they may be
          removed.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodePoolSpec is what a pool's owner asks for.
            properties:
              disruption:
                default:
                  consolidateAfter: 0s
                description: Disruption says when working nodes may be removed.
                properties:
                  budgets:
                    default:
                    - nodes: 10%
                    description: Budgets bound how many nodes are disrupted at once.
                      The tightest active one holds.
                    items:
                      description: A Budget bounds how many of a pool's nodes are
                        disrupted at once.
                      properties:
                        duration:
                          description: Duration is how long the budget holds from
                            each start, in hours and minutes.
                          pattern: ^([0-9]+h|([0-9]+h)?[0-9]+m)(0s)?$
                          type: string
                        nodes:
                          default: 10%
                          description: Nodes is a count, or a percentage of the pool
                            that is rounded up.
                          pattern: ^([0-9]+|[0-9]{1,2}%|100%)$
                          type: string
                        reasons:
                          description: Reasons lists what the budget covers. Unset,
                            it covers everything.
                          items:
                            description: A DisruptionReason is why a working node
                              is removed.
                            enum:
                            - Underutilized
                            - Empty
                            - Drifted
                            - Unhealthy
                            type: string
                          maxItems: 50
                          type: array
                          x-kubernetes-list-type: set
                        schedule:
                          description: |-
                            Schedule is a cron expression, in UTC, for when the budget starts to hold.
                            Unset, it always holds.
                          pattern: ^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|(.+\s){4}.+$
                          type: string
                      required:
                      - nodes
                      type: object
                      x-kubernetes-validations:
                      - message: schedule and duration must be set together
                        rule: has(self.duration) == has(self.schedule)
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                  consolidateAfter:
                    default: 0s
                    description: |-
                      ConsolidateAfter is how long a node's pods must stay unchanged before it
                      is consolidated. Never keeps even empty nodes.
                    pattern: ^(Never|([0-9]+[hms])+)$
                    type: string
                  consolidationPolicy:
                    default: WhenEmptyOrUnderutilized
                    description: |-
                      ConsolidationPolicy picks the nodes to consolidate: empty ones (WhenEmpty),
                      any whose pods can run for less (WhenEmptyOrUnderutilized), or those whose
                      saving is worth the evictions (Balanced).
                    enum:
                    - WhenEmpty
                    - WhenEmptyOrUnderutilized
                    - Balanced
                    type: string
                type: object
              limits:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: |-
                  Limits caps the summed capacity of the pool's nodes. The key "nodes" caps
                  their number. Lowering a limit removes nothing.
                type: object
              replicas:
                description: 'Replicas makes the pool static: it holds this many nodes,
                  whatever the pods need.'
                format: int64
                minimum: 0
                type: integer
              template:
                description: Template describes the pool's nodes.
                properties:
                  metadata:
                    description: ObjectMeta is the metadata that a pool gives its
                      NodeClaims and Nodes.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are set on every node.
                        type: object
                        x-kubernetes-map-type: granular
                      labels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]|)$
                          type: string
                        description: Labels are set on every node.
                        maxProperties: 100
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: the label kubernetes.io/hostname is restricted
                          rule: self.all(key, key != 'kubernetes.io/hostname')
                        - message: the label karpenter.sh/nodepool is restricted
                          rule: self.all(key, key != 'karpenter.sh/nodepool')
                        - message: the domain karpenter.sh is restricted to its well-known
                            labels
                          rule: self.all(key, !key.find('^[^/]*').endsWith('karpenter.sh')
                            || key in ['karpenter.sh/nodepool', 'karpenter.sh/capacity-type'])
                        - message: the domain karpenter.k8s.aws is restricted to its
                            well-known labels
                          rule: self.all(key, !key.find('^[^/]*').endsWith('karpenter.k8s.aws')
                            || key in ['karpenter.k8s.aws/ec2nodeclass', 'karpenter.k8s.aws/instance-family',
                            'karpenter.k8s.aws/instance-size', 'karpenter.k8s.aws/instance-category',
                            'karpenter.k8s.aws/instance-generation', 'karpenter.k8s.aws/instance-capability-flex',
                            'karpenter.k8s.aws/instance-cpu', 'karpenter.k8s.aws/instance-cpu-manufacturer',
                            'karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz',
                            'karpenter.k8s.aws/instance-memory', 'karpenter.k8s.aws/instance-hypervisor',
                            'karpenter.k8s.aws/instance-encryption-in-transit-supported',
                            'karpenter.k8s.aws/instance-local-nvme', 'karpenter.k8s.aws/instance-ebs-bandwidth',
                            'karpenter.k8s.aws/instance-network-bandwidth', 'karpenter.k8s.aws/instance-gpu-name',
                            'karpenter.k8s.aws/instance-gpu-manufacturer', 'karpenter.k8s.aws/instance-gpu-count',
                            'karpenter.k8s.aws/instance-gpu-memory', 'karpenter.k8s.aws/instance-accelerator-name',
                            'karpenter.k8s.aws/instance-accelerator-manufacturer',
                            'karpenter.k8s.aws/instance-accelerator-count', 'karpenter.k8s.aws/instance-tenancy',
                            'karpenter.k8s.aws/capacity-reservation-id', 'karpenter.k8s.aws/capacity-reservation-type',
                            'karpenter.k8s.aws/capacity-reservation-interruptible',
                            'karpenter.k8s.aws/placement-group-id', 'karpenter.k8s.aws/placement-group-partition'])
                    type: object
                  spec:
                    description: NodeClaimTemplateSpec is the part of a NodeClaim's
                      spec that its pool decides.
                    properties:
                      expireAfter:
                        default: 720h
                        description: ExpireAfter is the age at which a node is drained
                          and removed, or Never.
                        pattern: ^(Never|([0-9]+[hms])+)$
                        type: string
                      nodeClassRef:
                        description: NodeClassRef names the node class.
                        properties:
                          group:
                            description: 'Group is the class''s API group, with no
                              version: karpenter.k8s.aws.'
                            minLength: 1
                            pattern: ^[^/]*$
                            type: string
                          kind:
                            description: 'Kind is the class''s kind: EC2NodeClass.'
                            minLength: 1
                            type: string
                          name:
                            description: Name is the class's name.
                            minLength: 1
                            type: string
                        required:
                        - group
                        - kind
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: group and kind are immutable
                          rule: oldSelf.group == self.group && oldSelf.kind == self.kind
                      requirements:
                        description: Requirements all hold of every node's labels.
                        items:
                          description: A Requirement constrains one node label.
                          properties:
                            key:
                              description: Key is the label's key.
                              maxLength: 316
                              pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                              x-kubernetes-validations:
                              - message: the label kubernetes.io/hostname is restricted
                                rule: self != 'kubernetes.io/hostname'
                              - message: the label karpenter.sh/nodepool is restricted
                                rule: self != 'karpenter.sh/nodepool'
                              - message: the domain karpenter.sh is restricted to
                                  its well-known labels
                                rule: '!self.find(''^[^/]*'').endsWith(''karpenter.sh'')
                                  || self in [''karpenter.sh/nodepool'', ''karpenter.sh/capacity-type'']'
                              - message: the domain karpenter.k8s.aws is restricted
                                  to its well-known labels
                                rule: '!self.find(''^[^/]*'').endsWith(''karpenter.k8s.aws'')
                                  || self in [''karpenter.k8s.aws/ec2nodeclass'',
                                  ''karpenter.k8s.aws/instance-family'', ''karpenter.k8s.aws/instance-size'',
                                  ''karpenter.k8s.aws/instance-category'', ''karpenter.k8s.aws/instance-generation'',
                                  ''karpenter.k8s.aws/instance-capability-flex'',
                                  ''karpenter.k8s.aws/instance-cpu'', ''karpenter.k8s.aws/instance-cpu-manufacturer'',
                                  ''karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz'',
                                  ''karpenter.k8s.aws/instance-memory'', ''karpenter.k8s.aws/instance-hypervisor'',
                                  ''karpenter.k8s.aws/instance-encryption-in-transit-supported'',
                                  ''karpenter.k8s.aws/instance-local-nvme'', ''karpenter.k8s.aws/instance-ebs-bandwidth'',
                                  ''karpenter.k8s.aws/instance-network-bandwidth'',
                                  ''karpenter.k8s.aws/instance-gpu-name'', ''karpenter.k8s.aws/instance-gpu-manufacturer'',
                                  ''karpenter.k8s.aws/instance-gpu-count'', ''karpenter.k8s.aws/instance-gpu-memory'',
                                  ''karpenter.k8s.aws/instance-accelerator-name'',
                                  ''karpenter.k8s.aws/instance-accelerator-manufacturer'',
                                  ''karpenter.k8s.aws/instance-accelerator-count'',
                                  ''karpenter.k8s.aws/instance-tenancy'', ''karpenter.k8s.aws/capacity-reservation-id'',
                                  ''karpenter.k8s.aws/capacity-reservation-type'',
                                  ''karpenter.k8s.aws/capacity-reservation-interruptible'',
                                  ''karpenter.k8s.aws/placement-group-id'', ''karpenter.k8s.aws/placement-group-partition'']'
                            minValues:
                              description: MinValues is how many distinct values of
                                the label a launch must keep open.
                              maximum: 50
                              minimum: 1
                              type: integer
                            operator:
                              description: Operator relates the label to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              - Gt
                              - Lt
                              - Gte
                              - Lte
                              type: string
                            values:
                              description: Values holds the set for In and NotIn,
                                or the one bound for a comparison.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: operator In needs at least one value
                            rule: self.operator != 'In' || (has(self.values) && size(self.values)
                              > 0)
                          - message: operators Gt, Lt, Gte and Lte need exactly one
                              value, an integer that is not negative
                            rule: '!(self.operator in [''Gt'', ''Lt'', ''Gte'', ''Lte''])
                              || (has(self.values) && size(self.values) == 1 && int(self.values[0])
                              >= 0)'
                          - message: minValues cannot exceed the number of values
                            rule: self.operator != 'In' || !has(self.minValues) ||
                              (has(self.values) && self.minValues <= size(self.values))
                        maxItems: 100
                        type: array
                        x-kubernetes-list-type: atomic
                      startupTaints:
                        description: |-
                          StartupTaints are on a node from its start until something else removes
                          them. Pods need not tolerate them to have a node launched.
                        items:
                          description: |-
                            The node this Taint is attached to has the "effect" on
                            any pod that does not tolerate the Taint.
                          properties:
                            effect:
                              description: |-
                                Required. The effect of the taint on pods
                                that do not tolerate the taint.
                                Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Required. The taint key to be applied to
                                a node.
                              pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                            timeAdded:
                              description: TimeAdded represents the time at which
                                the taint was added.
                              format: date-time
                              type: string
                            value:
                              description: The taint value corresponding to the taint
                                key.
                              pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      taints:
                        description: Taints keep off the pods that do not tolerate
                          them.
                        items:
                          description: |-
                            The node this Taint is attached to has the "effect" on
                            any pod that does not tolerate the Taint.
                          properties:
                            effect:
                              description: |-
                                Required. The effect of the taint on pods
                                that do not tolerate the taint.
                                Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Required. The taint key to be applied to
                                a node.
                              pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                            timeAdded:
                              description: TimeAdded represents the time at which
                                the taint was added.
                              format: date-time
                              type: string
                            value:
                              description: The taint value corresponding to the taint
                                key.
                              pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      terminationGracePeriod:
                        description: |-
                          TerminationGracePeriod bounds a drain: when it ends, pods go despite
                          disruption budgets and do-not-disrupt. Unset, a drain waits for ever.
                        pattern: ^([0-9]+[hms])+$
                        type: string
                    required:
                    - nodeClassRef
                    - requirements
                    type: object
                required:
                - spec
                type: object
              weight:
                description: 'Weight ranks pools: the highest that can run a pod gets
                  it. Unset is 0.'
                format: int32
                maximum: 100
                minimum: 1
                type: integer
            required:
            - template
            type: object
            x-kubernetes-validations:
            - message: replicas cannot be added to or removed from an existing pool
              rule: has(oldSelf.replicas) == has(self.replicas)
            - message: a pool with replicas can limit only nodes
              rule: '!(has(self.replicas) && has(self.limits)) || size(self.limits)
                == (''nodes'' in self.limits ? 1 : 0)'
            - message: a pool with replicas cannot have a weight
              rule: '!(has(self.replicas) && has(self.weight))'
          status:
            description: NodePoolStatus is what the controller last saw of a pool.
            properties:
              conditions:
                description: Conditions say whether the pool can launch nodes, and
                  if not, why.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              nodeClassObservedGeneration:
                description: |-
                  NodeClassObservedGeneration is the generation of the node class that
                  NodeRegistrationHealthy speaks of.
                format: int64
                type: integer
              nodes:
                default: 0
                description: Nodes is how many nodes the pool has.
                format: int64
                type: integer
              resources:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Resources is the summed capacity of the pool's nodes.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.nodes
      status: {}
