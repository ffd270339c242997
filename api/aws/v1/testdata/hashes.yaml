# Class specs, each with the hashes that Karpenter gives it once the API server has defaulted it,
# in a cluster whose CA bundle is Y2E=. They were computed by decoding each spec into the
# package pkg/apis/v1 of karpenter-provider-aws, v1.14.1 for v5 and v1.15.3 for v6, and calling its
# Hash. A spec with no v5 is one that v1.14.1 cannot decode.
- name: a role and a family
  v5: "15826923391316850094"
  v6: "7287277775583073256"
  spec: {role: r, amiFamily: AL2023}
- name: the same family by alias, with selectors and prefixes
  v5: "15826923391316850094"
  v6: "7287277775583073256"
  spec:
    role: r
    amiSelectorTerms: [{alias: al2023@v20250101}]
    subnetSelectorTerms: [{id: subnet-1}]
    securityGroupSelectorTerms: [{id: sg-1}]
    capacityReservationSelectorTerms: [{id: cr-1}]
    ipPrefixCount: 2
- name: an instance profile and Bottlerocket
  v5: "6217135029757671470"
  v6: "16772153917498678888"
  spec: {instanceProfile: nodes, amiSelectorTerms: [{alias: bottlerocket@latest}]}
- name: Custom over an alias
  v5: "11351775164970021551"
  v6: "2525535469745935593"
  spec: {role: r, amiFamily: Custom, amiSelectorTerms: [{alias: windows2022@latest}]}
- name: some metadata options
  v5: "2690703195800615064"
  v6: "11228131595050065630"
  spec: {role: r, amiFamily: AL2, metadataOptions: {httpPutResponseHopLimit: 2}}
- name: empty maps, lists and objects
  v5: "11452208754484973823"
  v6: "11994801071973296256"
  spec: {role: r, amiFamily: AL2, tags: {}, kubelet: {}, blockDeviceMappings: [], networkInterfaces: [], cpuOptions: {}}
- name: explicit zeros
  v5: "3613561421701322168"
  v6: "13891184546142969200"
  spec:
    role: r
    amiFamily: AL2
    userData: ""
    context: ""
    detailedMonitoring: false
    associatePublicIPAddress: false
    kubelet: {maxPods: 0, cpuCFSQuota: false, clusterDNS: [], kubeReserved: {}, evictionSoftGracePeriod: {memory.available: 0s}}
    blockDeviceMappings: [{rootVolume: false}, {deviceName: "", ebs: {iops: 0, encrypted: false, snapshotID: ""}}]
- name: a size that has a shorter spelling
  v5: "5712910882366132937"
  v6: "17423666454260954255"
  spec: {role: r, amiFamily: AL2023, blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 2048Gi}}]}
- name: every field
  v5: "8170038951214247114"
  v6: "12683562879653887830"
  spec:
    role: r
    amiFamily: AL2023
    placementGroupSelector: {name: rack}
    associatePublicIPAddress: true
    userData: "#!/bin/bash\necho é\n"
    tags: {team: search, empty: ""}
    instanceStorePolicy: RAID0
    detailedMonitoring: true
    context: reserved
    cpuOptions: {nestedVirtualization: enabled}
    connectionTracking: {tcpEstablishedTimeout: 600, udpStreamTimeout: 90, udpTimeout: 45}
    metadataOptions: {httpEndpoint: disabled, httpProtocolIPv6: enabled, httpPutResponseHopLimit: 3, httpTokens: optional}
    networkInterfaces:
      - {networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}
      - {networkCardIndex: 1, deviceIndex: 1, interfaceType: efa-only}
    blockDeviceMappings:
      - deviceName: /dev/xvda
        rootVolume: true
        ebs: {deleteOnTermination: true, encrypted: true, iops: 4000, kmsKeyID: alias/disks, snapshotID: snap-1,
          throughput: 250, volumeInitializationRate: 200, volumeSize: 100Gi, volumeType: gp3}
      - {deviceName: /dev/xvdb, ebs: {volumeSize: 2T}}
    kubelet:
      clusterDNS: [10.0.0.10, 10.0.0.11]
      maxPods: 58
      podsPerCore: 8
      systemReserved: {cpu: 100m}
      kubeReserved: {memory: 1Gi, pid: "1000"}
      evictionHard: {memory.available: 5%}
      evictionSoft: {memory.available: 500Mi}
      evictionSoftGracePeriod: {memory.available: 1m30s}
      evictionMaxPodGracePeriod: 60
      imageGCHighThresholdPercent: 85
      imageGCLowThresholdPercent: 70
      cpuCFSQuota: true
- name: an empty kubelet
  v5: "4335490311413103937"
  v6: "7287277775583073256"
  spec: {role: r, amiFamily: AL2023, kubelet: {}}
- name: a duration in minutes
  v5: "8396295401368112489"
  v6: "4518496155599290454"
  spec: {role: r, amiFamily: AL2023, kubelet: {evictionSoft: {memory.available: 5%}, evictionSoftGracePeriod: {memory.available: 1m}}}
- name: the same duration in seconds
  v5: "8396295401368112489"
  v6: "11117444174433021787"
  spec: {role: r, amiFamily: AL2023, kubelet: {evictionSoft: {memory.available: 5%}, evictionSoftGracePeriod: {memory.available: 60s}}}
- name: DNS servers in the other order
  v5: "2280470627672077058"
  v6: "5913139865192342475"
  spec: {role: r, amiFamily: AL2023, kubelet: {clusterDNS: [10.0.0.11, 10.0.0.10]}}
- name: nulls
  v5: "13589023205216038979"
  v6: "6943908150444688838"
  spec: {role: r, amiFamily: AL2023, kubelet: {maxPods: null, kubeReserved: null, cpuCFSQuota: true}}
- name: enclaves
  v5: "15826923391316850094"
  v6: "15627147120196329536"
  spec: {role: r, amiFamily: AL2023, enclaveOptions: {enabled: true}}
- name: enclaves turned off
  v5: "15826923391316850094"
  v6: "5764651260178484581"
  spec: {role: r, amiFamily: AL2023, enclaveOptions: {enabled: false}}
- name: further kubelet settings
  v5: "8928669569922313477"
  v6: "8816762657680236265"
  spec:
    role: r
    amiFamily: AL2023
    kubelet:
      maxPods: 58
      serializeImagePulls: false
      reservedSystemCPUs: 0-1
      kubeReservedCgroup: ""
      memoryThrottlingFactor: 0.85
      maxOpenFiles: 9007199254740993
      shutdownGracePeriod: 90s
      allowedUnsafeSysctls: [net.core.somaxconn, kernel.msg*]
      logging: {verbosity: 2, format: json}
- name: an expression for maxPods
  v6: "16017386594978995247"
  spec: {role: r, amiFamily: AL2023, kubelet: {maxPods: "min(110, max_pods)"}}
- name: expressions with characters that JSON escapes
  v5: "15481399816814635554"
  v6: "4004657535321343578"
  spec:
    role: r
    amiFamily: Bottlerocket
    kubelet:
      kubeReserved: {memory: 11 * max_pods + 255, cpu: 'vcpus > 4 && vcpus < 64 ? 100 : 60'}
      systemReserved: {cpu: 'instance_type == "é" ? 1 : 2', pid: "100"}
- name: settings of the wrong type
  v6: "5413776731757695707"
  spec: {role: r, amiFamily: AL2023, kubelet: {podsPerCore: many, kubeReserved: {cpu: 1, memory: 1Gi}, maxPods: 1.5, MaxPods: 3}}
