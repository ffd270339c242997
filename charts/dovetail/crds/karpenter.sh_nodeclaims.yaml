apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeclaims.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodeClaim
    listKind: NodeClaimList
    plural: nodeclaims
    singular: nodeclaim
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type
      name: Type
      type: string
    - jsonPath: .metadata.labels.karpenter\.sh/capacity-type
      name: Capacity
      type: string
    - jsonPath: .metadata.labels.topology\.kubernetes\.io/zone
      name: Zone
      type: string
    - jsonPath: .status.nodeName
      name: Node
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.imageID
      name: ImageID
      priority: 1
      type: string
    - jsonPath: .status.providerID
      name: ID
      priority: 1
      type: string
    - jsonPath: .metadata.labels.karpenter\.sh/nodepool
      name: NodePool
      priority: 1
      type: string
    - jsonPath: .spec.nodeClassRef.name
      name: NodeClass
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          A NodeClaim stands for one machine, from the decision to launch it until it
          is gone. Deleting the claim drains the node and terminates the instance.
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
            description: NodeClaimSpec describes the machine wanted. It cannot be
              changed.
            properties:
              expireAfter:
                default: 720h
                description: ExpireAfter is the age at which the node is drained and
                  removed, or Never.
                pattern: ^(Never|([0-9]+[hms])+)$
                type: string
              nodeClassRef:
                description: NodeClassRef names the node class.
                properties:
                  group:
                    description: 'Group is the class''s API group, with no version:
                      karpenter.k8s.aws.'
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
              requirements:
                description: Requirements all hold of the node's labels.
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
                      - message: the domain karpenter.sh is restricted to its well-known
                          labels
                        rule: '!self.find(''^[^/]*'').endsWith(''karpenter.sh'') ||
                          self in [''karpenter.sh/nodepool'', ''karpenter.sh/capacity-type'']'
                      - message: the domain karpenter.k8s.aws is restricted to its
                          well-known labels
                        rule: '!self.find(''^[^/]*'').endsWith(''karpenter.k8s.aws'')
                          || self in [''karpenter.k8s.aws/ec2nodeclass'', ''karpenter.k8s.aws/instance-family'',
                          ''karpenter.k8s.aws/instance-size'', ''karpenter.k8s.aws/instance-category'',
                          ''karpenter.k8s.aws/instance-generation'', ''karpenter.k8s.aws/instance-capability-flex'',
                          ''karpenter.k8s.aws/instance-cpu'', ''karpenter.k8s.aws/instance-cpu-manufacturer'',
                          ''karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz'',
                          ''karpenter.k8s.aws/instance-memory'', ''karpenter.k8s.aws/instance-hypervisor'',
                          ''karpenter.k8s.aws/instance-encryption-in-transit-supported'',
                          ''karpenter.k8s.aws/instance-local-nvme'', ''karpenter.k8s.aws/instance-ebs-bandwidth'',
                          ''karpenter.k8s.aws/instance-network-bandwidth'', ''karpenter.k8s.aws/instance-gpu-name'',
                          ''karpenter.k8s.aws/instance-gpu-manufacturer'', ''karpenter.k8s.aws/instance-gpu-count'',
                          ''karpenter.k8s.aws/instance-gpu-memory'', ''karpenter.k8s.aws/instance-accelerator-name'',
                          ''karpenter.k8s.aws/instance-accelerator-manufacturer'',
                          ''karpenter.k8s.aws/instance-accelerator-count'', ''karpenter.k8s.aws/instance-tenancy'',
                          ''karpenter.k8s.aws/capacity-reservation-id'', ''karpenter.k8s.aws/capacity-reservation-type'',
                          ''karpenter.k8s.aws/capacity-reservation-interruptible'',
                          ''karpenter.k8s.aws/placement-group-id'', ''karpenter.k8s.aws/placement-group-partition'']'
                    minValues:
                      description: MinValues is how many distinct values of the label
                        a launch must keep open.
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
                      description: Values holds the set for In and NotIn, or the one
                        bound for a comparison.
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
                  - message: operators Gt, Lt, Gte and Lte need exactly one value,
                      an integer that is not negative
                    rule: '!(self.operator in [''Gt'', ''Lt'', ''Gte'', ''Lte''])
                      || (has(self.values) && size(self.values) == 1 && int(self.values[0])
                      >= 0)'
                  - message: minValues cannot exceed the number of values
                    rule: self.operator != 'In' || !has(self.minValues) || (has(self.values)
                      && self.minValues <= size(self.values))
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              resources:
                description: Resources says how much the node must fit.
                properties:
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: Requests is the least that the node must have allocatable.
                    type: object
                type: object
              startupTaints:
                description: StartupTaints are on the node from its start until something
                  else removes them.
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
                      description: Required. The taint key to be applied to a node.
                      pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint
                        was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
                      pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              taints:
                description: Taints keep off the pods that do not tolerate them.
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
                      description: Required. The taint key to be applied to a node.
                      pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    timeAdded:
                      description: TimeAdded represents the time at which the taint
                        was added.
                      format: date-time
                      type: string
                    value:
                      description: The taint value corresponding to the taint key.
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
                  TerminationGracePeriod bounds the drain: when it ends, pods go despite
                  disruption budgets and do-not-disrupt. Unset, the drain waits for ever.
                pattern: ^([0-9]+[hms])+$
                type: string
            required:
            - nodeClassRef
            - requirements
            type: object
            x-kubernetes-validations:
            - message: spec is immutable
              rule: oldSelf == self
          status:
            description: NodeClaimStatus is what the controller last saw of the machine.
            properties:
              allocatable:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Allocatable is the forecast of what the node leaves for
                  pods.
                type: object
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Capacity is the forecast of the node's capacity.
                type: object
              conditions:
                description: Conditions follow the machine through launch, disruption
                  and termination.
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
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$|^$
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
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              imageID:
                description: ImageID is the image that the instance booted from.
                type: string
              lastPodEventTime:
                description: |-
                  LastPodEventTime is when a pod last came to or left the node. The pool's
                  consolidateAfter counts from it.
                format: date-time
                type: string
              nodeName:
                description: NodeName is the name of the Node, once it has registered.
                type: string
              providerID:
                description: ProviderID identifies the instance, as aws:///ZONE/INSTANCE-ID.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
