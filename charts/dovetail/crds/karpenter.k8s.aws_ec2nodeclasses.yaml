---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: ec2nodeclasses.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  names:
    categories:
    - karpenter
    kind: EC2NodeClass
    listKind: EC2NodeClassList
    plural: ec2nodeclasses
    shortNames:
    - ec2nc
    - ec2ncs
    singular: ec2nodeclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.role
      name: Role
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          An EC2NodeClass says how to launch a node on EC2: its network, image,
          identity, disks and kubelet settings.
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
            description: |-
              EC2NodeClassSpec is what a class's owner asks for. A resource is selected if
              it matches every field of any one term.
            properties:
              amiFamily:
                description: |-
                  AMIFamily sets the format of user data and the default disks. An alias
                  implies it.
                enum:
                - AL2
                - AL2023
                - Bottlerocket
                - Custom
                - Windows2019
                - Windows2022
                - Windows2025
                type: string
              amiSelectorTerms:
                description: AMISelectorTerms select images. A node boots the newest
                  that suits its type.
                items:
                  description: An AMISelectorTerm selects images.
                  properties:
                    alias:
                      description: |-
                        Alias selects the EKS-optimised images of one family and release, as in
                        al2023@v20240807 or bottlerocket@latest. With latest, each new release
                        makes nodes drift.
                      maxLength: 30
                      type: string
                      x-kubernetes-validations:
                      - message: an alias is al2, al2023, bottlerocket, windows2019,
                          windows2022 or windows2025, then @ and a version or latest
                        rule: self.matches('^(al2|al2023|bottlerocket|windows(2019|2022|2025))@.+$')
                      - message: a Windows alias must end in @latest
                        rule: '!self.startsWith(''windows'') || self.endsWith(''@latest'')'
                    id:
                      description: ID is an image's ID.
                      pattern: ami-[0-9a-z]+
                      type: string
                    name:
                      description: Name is an image's name, in which "*" matches anything.
                      type: string
                    owner:
                      description: |-
                        Owner is an account ID, self, amazon or aws-marketplace. A name with no
                        owner is sought among the images of self and amazon.
                      type: string
                    ssmParameter:
                      description: SSMParameter is the name or ARN of a parameter
                        that holds an image's ID.
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      description: Tags must all match. The value "*" matches any.
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs both a key and a value
                        rule: '!self.exists(k, k == '''' || self[k] == '''')'
                  type: object
                  x-kubernetes-validations:
                  - message: a term needs alias, id, name, tags or ssmParameter
                    rule: has(self.alias) || has(self.id) || has(self.name) || has(self.tags)
                      || has(self.ssmParameter)
                  - message: id cannot be combined with alias, name, owner or tags
                    rule: '!has(self.id) || !(has(self.alias) || has(self.name) ||
                      has(self.owner) || has(self.tags))'
                  - message: alias cannot be combined with name, owner or tags
                    rule: '!has(self.alias) || !(has(self.name) || has(self.owner)
                      || has(self.tags))'
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: an alias must be the only term
                  rule: size(self) == 1 || self.all(t, !has(t.alias))
              associatePublicIPAddress:
                description: |-
                  AssociatePublicIPAddress overrides the subnet's choice of whether nodes
                  get a public address.
                type: boolean
              blockDeviceMappings:
                description: BlockDeviceMappings replace the family's default disks.
                items:
                  description: A BlockDeviceMapping attaches one EBS volume at launch.
                  properties:
                    deviceName:
                      description: DeviceName is the name that the volume is attached
                        under, such as /dev/xvda.
                      type: string
                    ebs:
                      description: EBS describes the volume.
                      properties:
                        deleteOnTermination:
                          description: DeleteOnTermination says whether the volume
                            goes with its instance.
                          type: boolean
                        encrypted:
                          description: Encrypted says whether the volume is encrypted.
                          type: boolean
                        iops:
                          description: IOPS is the provisioned operations a second,
                            for gp3, io1 and io2.
                          format: int64
                          type: integer
                        kmsKeyID:
                          description: KMSKeyID is the ID, alias or ARN of the key
                            to encrypt with.
                          type: string
                        snapshotID:
                          description: SnapshotID is the snapshot that the volume
                            starts from.
                          type: string
                        throughput:
                          description: Throughput is the provisioned MiB a second,
                            for gp3.
                          format: int64
                          type: integer
                        volumeInitializationRate:
                          description: VolumeInitializationRate is how many MiB a
                            second are fetched from the snapshot.
                          format: int32
                          maximum: 300
                          minimum: 100
                          type: integer
                        volumeSize:
                          description: VolumeSize is a whole number of Gi, G, Ti or
                            T, up to 59000Gi, 64000G, 58Ti or 64T.
                          pattern: ^(([1-9][0-9]{0,3}|([1-4][0-9]|5[0-8])[0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|([1-5][0-9]|6[0-3])[0-9]{3}|64000)G|([1-9]|[1-4][0-9]|5[0-8])Ti|([1-9]|[1-5][0-9]|6[0-4])T)$
                          type: string
                        volumeType:
                          description: VolumeType is the EBS volume type.
                          enum:
                          - standard
                          - io1
                          - io2
                          - gp2
                          - gp3
                          - sc1
                          - st1
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: a volume needs volumeSize or snapshotID
                        rule: has(self.volumeSize) || has(self.snapshotID)
                      - message: volumeInitializationRate needs snapshotID
                        rule: '!has(self.volumeInitializationRate) || (has(self.snapshotID)
                          && size(self.snapshotID) > 0)'
                    rootVolume:
                      description: |-
                        RootVolume marks the volume that holds the kubelet's directory, whose size
                        is the node's ephemeral storage.
                      type: boolean
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-validations:
                - message: only one mapping can be the rootVolume
                  rule: size(self.filter(m, has(m.rootVolume) && m.rootVolume)) <
                    2
              capacityReservationSelectorTerms:
                description: CapacityReservationSelectorTerms select the reservations
                  that nodes may use.
                items:
                  description: A CapacityReservationSelectorTerm selects capacity
                    reservations.
                  properties:
                    id:
                      description: ID is a reservation's ID.
                      pattern: ^cr-[0-9a-z]+$
                      type: string
                    instanceMatchCriteria:
                      description: InstanceMatchCriteria selects open or targeted
                        reservations.
                      enum:
                      - open
                      - targeted
                      type: string
                    ownerID:
                      description: OwnerID is the AWS account that owns the reservation.
                      pattern: ^[0-9]{12}$
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      description: Tags must all match. The value "*" matches any.
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs both a key and a value
                        rule: '!self.exists(k, k == '''' || self[k] == '''')'
                  type: object
                maxItems: 30
                type: array
                x-kubernetes-validations:
                - message: each term needs id, tags or instanceMatchCriteria
                  rule: self.all(t, has(t.id) || has(t.tags) || has(t.instanceMatchCriteria))
                - message: needs a term, and id cannot be combined with other fields
                  rule: self.exists(t, !has(t.id) || !(has(t.tags) || has(t.ownerID)
                    || has(t.instanceMatchCriteria)))
              connectionTracking:
                description: ConnectionTracking sets how long the interfaces remember
                  idle connections.
                properties:
                  tcpEstablishedTimeout:
                    description: TCPEstablishedTimeout applies to established TCP
                      connections.
                    format: int32
                    maximum: 432000
                    minimum: 60
                    type: integer
                  udpStreamTimeout:
                    description: UDPStreamTimeout applies to UDP flows with more than
                      one exchange.
                    format: int32
                    maximum: 180
                    minimum: 60
                    type: integer
                  udpTimeout:
                    description: UDPTimeout applies to other UDP flows.
                    format: int32
                    maximum: 60
                    minimum: 30
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: set at least one time-out
                  rule: has(self.udpTimeout) || has(self.udpStreamTimeout) || has(self.tcpEstablishedTimeout)
              context:
                description: Context is passed to CreateFleet, in a field that AWS
                  reserves.
                type: string
              cpuOptions:
                description: CPUOptions holds processor settings.
                properties:
                  nestedVirtualization:
                    description: NestedVirtualization lets a node run virtual machines
                      of its own.
                    enum:
                    - enabled
                    - disabled
                    type: string
                type: object
              detailedMonitoring:
                description: DetailedMonitoring makes EC2 report metrics every minute.
                type: boolean
              enclaveOptions:
                description: EnclaveOptions turns on Nitro Enclaves, and so rules
                  out the types that lack them.
                properties:
                  enabled:
                    description: Enabled lets a node run enclaves.
                    type: boolean
                required:
                - enabled
                type: object
              instanceProfile:
                description: InstanceProfile is an existing instance profile, to use
                  in place of role.
                minLength: 1
                type: string
              instanceStorePolicy:
                description: InstanceStorePolicy RAID0 turns a node's local disks
                  into its ephemeral storage.
                enum:
                - RAID0
                type: string
              ipPrefixCount:
                description: IPPrefixCount is how many address prefixes the primary
                  interface starts with.
                format: int32
                minimum: 0
                type: integer
              kubelet:
                description: |-
                  Kubelet holds fields of the kubelet's own configuration file. AL2023 takes any but
                  registerWithTaints. Other families take clusterDNS, maxPods, podsPerCore, kubeReserved,
                  systemReserved, evictionHard, evictionSoft, evictionSoftGracePeriod, evictionMaxPodGracePeriod,
                  imageGCHighThresholdPercent, imageGCLowThresholdPercent and cpuCFSQuota. With the feature gate
                  NodeClassCEL, maxPods and the reservations may be CEL expressions. The controller checks
                  the settings, and reports a mistake in the condition ValidationSucceeded.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              metadataOptions:
                default:
                  httpEndpoint: enabled
                  httpProtocolIPv6: disabled
                  httpPutResponseHopLimit: 1
                  httpTokens: required
                description: |-
                  MetadataOptions govern the instance metadata service. By default it needs
                  tokens and is out of reach of pods that are not on the host's network.
                properties:
                  httpEndpoint:
                    default: enabled
                    description: HTTPEndpoint switches the service on or off.
                    enum:
                    - enabled
                    - disabled
                    type: string
                  httpProtocolIPv6:
                    default: disabled
                    description: HTTPProtocolIPv6 switches its IPv6 address on or
                      off.
                    enum:
                    - enabled
                    - disabled
                    type: string
                  httpPutResponseHopLimit:
                    default: 1
                    description: |-
                      HTTPPutResponseHopLimit is how many hops a token may travel. Pods that are
                      not on the host's network need 2.
                    format: int64
                    maximum: 64
                    minimum: 1
                    type: integer
                  httpTokens:
                    default: required
                    description: HTTPTokens is required for IMDSv2 alone, or optional
                      to allow IMDSv1 too.
                    enum:
                    - required
                    - optional
                    type: string
                type: object
              networkInterfaces:
                description: NetworkInterfaces lists the interfaces that a node is
                  launched with.
                items:
                  description: A NetworkInterface is an interface that an instance
                    is launched with.
                  properties:
                    deviceIndex:
                      description: DeviceIndex is the interface's place on its card.
                      format: int32
                      minimum: 0
                      type: integer
                    interfaceType:
                      description: InterfaceType is interface, or efa-only for an
                        Elastic Fabric Adapter with no addresses.
                      enum:
                      - interface
                      - efa-only
                      type: string
                    networkCardIndex:
                      description: NetworkCardIndex picks the network card.
                      format: int32
                      minimum: 0
                      type: integer
                  required:
                  - deviceIndex
                  - interfaceType
                  - networkCardIndex
                  type: object
                maxItems: 150
                type: array
                x-kubernetes-validations:
                - message: device 0 of card 0 must be listed, with the type interface
                  rule: size(self) == 0 || self.exists(n, n.networkCardIndex == 0
                    && n.deviceIndex == 0 && n.interfaceType == 'interface')
                - message: each pair of networkCardIndex and deviceIndex can appear
                    only once
                  rule: self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex
                    && a.deviceIndex == b.deviceIndex))
                - message: a card can have only one efa-only interface
                  rule: self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b,
                    a.networkCardIndex == b.networkCardIndex && b.interfaceType ==
                    'efa-only'))
              placementGroupSelector:
                description: PlacementGroupSelector names the placement group that
                  nodes join.
                properties:
                  id:
                    description: ID is the group's ID.
                    pattern: ^pg-[0-9a-z]+$
                    type: string
                  name:
                    description: Name is the group's name.
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set exactly one of id and name
                  rule: has(self.id) != has(self.name)
              role:
                description: Role is the nodes' IAM role. The controller keeps an
                  instance profile for it.
                minLength: 1
                type: string
              securityGroupSelectorTerms:
                description: SecurityGroupSelectorTerms select security groups. A
                  node gets all of them.
                items:
                  description: A SecurityGroupSelectorTerm selects security groups
                    by tags, ID or name.
                  properties:
                    id:
                      description: ID is a group's ID.
                      pattern: sg-[0-9a-z]+
                      type: string
                    name:
                      description: Name is a group's name, not its Name tag.
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      description: Tags must all match. The value "*" matches any.
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs both a key and a value
                        rule: '!self.exists(k, k == '''' || self[k] == '''')'
                  type: object
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each term needs id, name or tags
                  rule: self.all(t, has(t.id) || has(t.name) || has(t.tags))
                - message: id cannot be combined with other fields
                  rule: self.exists(t, !has(t.id) || !(has(t.name) || has(t.tags)))
                - message: name cannot be combined with other fields
                  rule: self.exists(t, !has(t.name) || !(has(t.id) || has(t.tags)))
              subnetSelectorTerms:
                description: SubnetSelectorTerms select the subnets that nodes may
                  be launched in.
                items:
                  description: A SubnetSelectorTerm selects subnets by tags or by
                    ID.
                  properties:
                    id:
                      description: ID is a subnet's ID.
                      pattern: subnet-[0-9a-z]+
                      type: string
                    tags:
                      additionalProperties:
                        type: string
                      description: Tags must all match. The value "*" matches any.
                      maxProperties: 20
                      type: object
                      x-kubernetes-validations:
                      - message: a tag needs both a key and a value
                        rule: '!self.exists(k, k == '''' || self[k] == '''')'
                  type: object
                maxItems: 30
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each term needs id or tags
                  rule: self.all(t, has(t.id) || has(t.tags))
                - message: id cannot be combined with other fields
                  rule: self.exists(t, !has(t.id) || !has(t.tags))
              tags:
                additionalProperties:
                  type: string
                description: Tags go on every AWS resource made for this class.
                type: object
                x-kubernetes-validations:
                - message: a tag's key cannot be empty
                  rule: '!('''' in self)'
                - message: tags that begin with kubernetes.io/cluster are restricted
                  rule: '!self.exists(k, k.startsWith(''kubernetes.io/cluster''))'
                - message: the tags eks:eks-cluster-name, karpenter.sh/nodepool, karpenter.sh/nodeclaim
                    and karpenter.k8s.aws/ec2nodeclass are restricted
                  rule: '![''eks:eks-cluster-name'', ''karpenter.sh/nodepool'', ''karpenter.sh/nodeclaim'',
                    ''karpenter.k8s.aws/ec2nodeclass''].exists(k, k in self)'
              userData:
                description: |-
                  UserData is merged with the settings that join a node to the cluster, which
                  win any clash. With the Custom family it is sent as it is.
                type: string
            required:
            - amiSelectorTerms
            - securityGroupSelectorTerms
            - subnetSelectorTerms
            type: object
            x-kubernetes-validations:
            - message: set exactly one of role and instanceProfile
              rule: has(self.role) != has(self.instanceProfile)
            - message: amiFamily is required unless amiSelectorTerms has an alias
              rule: has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))
            - message: amiFamily must be the alias's family or Custom
              rule: '!has(self.amiFamily) || self.amiFamily == ''Custom'' || self.amiSelectorTerms.all(t,
                !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii() +
                ''@''))'
          status:
            description: EC2NodeClassStatus is what the class's selectors last resolved
              to.
            properties:
              amis:
                description: AMIs lists the selected images. A node boots the first
                  that suits its type.
                items:
                  description: An AMI is a selected image.
                  properties:
                    deprecated:
                      description: Deprecated is set once the image is past its deprecation
                        time.
                      type: boolean
                    id:
                      description: ID is the image's ID.
                      type: string
                    name:
                      description: Name is the image's name.
                      type: string
                    requirements:
                      description: Requirements hold of the labels of each instance
                        type that the image suits.
                      items:
                        description: |-
                          A node selector requirement is a selector that contains values, a key, and an operator
                          that relates the key and values.
                        properties:
                          key:
                            description: The label key that the selector applies to.
                            type: string
                          operator:
                            description: |-
                              Represents a key's relationship to a set of values.
                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                            type: string
                          values:
                            description: |-
                              An array of string values. If the operator is In or NotIn,
                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                              the values array must be empty. If the operator is Gt or Lt, the values
                              array must have a single element, which will be interpreted as an integer.
                              This array is replaced during a strategic merge patch.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - key
                        - operator
                        type: object
                      type: array
                  required:
                  - id
                  - requirements
                  type: object
                type: array
              capacityReservations:
                description: CapacityReservations lists the selected reservations.
                items:
                  description: A CapacityReservation is a selected capacity reservation.
                  properties:
                    availabilityZone:
                      description: AvailabilityZone is the zone that the capacity
                        is in.
                      type: string
                    endTime:
                      description: EndTime is when the reservation ends, if it does.
                      format: date-time
                      type: string
                    id:
                      description: ID is the reservation's ID.
                      pattern: ^cr-[0-9a-z]+$
                      type: string
                    instanceMatchCriteria:
                      description: |-
                        InstanceMatchCriteria says whether any matching instance uses the
                        reservation (open) or only one that names it (targeted).
                      enum:
                      - open
                      - targeted
                      type: string
                    instanceType:
                      description: InstanceType is the type reserved.
                      type: string
                    interruptible:
                      description: Interruptible is set if the owner may take the
                        capacity back.
                      type: boolean
                    ownerID:
                      description: OwnerID is the AWS account that owns the reservation.
                      pattern: ^[0-9]{12}$
                      type: string
                    reservationType:
                      default: default
                      description: ReservationType tells an ordinary reservation from
                        a capacity block.
                      enum:
                      - default
                      - capacity-block
                      type: string
                    state:
                      default: active
                      description: State is expiring once it is too late to launch
                        into the reservation.
                      enum:
                      - active
                      - expiring
                      type: string
                  required:
                  - availabilityZone
                  - id
                  - instanceMatchCriteria
                  - instanceType
                  - ownerID
                  type: object
                type: array
              conditions:
                description: Conditions say whether the class can launch nodes, and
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
              instanceProfile:
                description: InstanceProfile is the instance profile that new nodes
                  get.
                type: string
              securityGroups:
                description: SecurityGroups lists the selected security groups.
                items:
                  description: A SecurityGroup is a selected security group.
                  properties:
                    id:
                      description: ID is the group's ID.
                      type: string
                    name:
                      description: Name is the group's name.
                      type: string
                  required:
                  - id
                  type: object
                type: array
              subnets:
                description: Subnets lists the selected subnets.
                items:
                  description: A Subnet is a selected subnet.
                  properties:
                    id:
                      description: ID is the subnet's ID.
                      type: string
                    zone:
                      description: Zone is the name of its availability zone.
                      type: string
                    zoneID:
                      description: ZoneID is the zone's ID, which is the same in every
                        account.
                      type: string
                  required:
                  - id
                  - zone
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
