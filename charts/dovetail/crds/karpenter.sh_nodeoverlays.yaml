apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodeoverlays.karpenter.sh
spec:
  group: karpenter.sh
  names:
    categories:
    - karpenter
    kind: NodeOverlay
    listKind: NodeOverlayList
    plural: nodeoverlays
    shortNames:
    - overlays
    singular: nodeoverlay
  scope: Cluster
  versions:
  - additionalPrinterColumns:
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A NodeOverlay corrects what is known of some offerings: their price, or the
          extended resources that their nodes will have.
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
            description: NodeOverlaySpec says which offerings to correct, and how.
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Capacity lists extended resources that the nodes will
                  advertise.
                type: object
                x-kubernetes-validations:
                - message: cpu, memory, ephemeral-storage and pods cannot be overlaid
                  rule: '![''cpu'', ''memory'', ''ephemeral-storage'', ''pods''].exists(r,
                    r in self)'
              price:
                description: Price replaces the hourly price.
                pattern: ^[0-9]+(\.[0-9]+)?$
                type: string
              priceAdjustment:
                description: |-
                  PriceAdjustment moves the hourly price by a signed amount, such as -0.05,
                  or by a signed share of it, such as +10%.
                pattern: ^([-+][0-9]*\.?[0-9]+|\+[0-9]*\.?[0-9]+%|-([0-9]{1,2}(\.[0-9]+)?|100)%)$
                type: string
              requirements:
                description: Requirements all hold of each offering that is corrected.
                  An empty list picks every one.
                items:
                  description: A Requirement constrains one label of an offering.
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
                  - message: operators In and NotIn need at least one value
                    rule: '!(self.operator in [''In'', ''NotIn'']) || (has(self.values)
                      && size(self.values) > 0)'
                  - message: operators Gt, Lt, Gte and Lte need exactly one value,
                      an integer that is not negative
                    rule: '!(self.operator in [''Gt'', ''Lt'', ''Gte'', ''Lte''])
                      || (has(self.values) && size(self.values) == 1 && int(self.values[0])
                      >= 0)'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              weight:
                description: |-
                  Weight settles which overlay wins when several correct the same thing: the
                  highest. Unset is 0. Overlays of equal weight must not clash.
                format: int32
                maximum: 10000
                minimum: 1
                type: integer
            required:
            - requirements
            type: object
            x-kubernetes-validations:
            - message: set at most one of price and priceAdjustment
              rule: '!(has(self.price) && has(self.priceAdjustment))'
          status:
            description: NodeOverlayStatus is what the controller made of an overlay.
            properties:
              conditions:
                description: Conditions say whether the overlay is applied, and if
                  not, why.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
