# Class specs, each with the hash that Karpenter v1.14.1 gives it once the API
# server has defaulted it, in a cluster whose CA bundle is Y2E=.
- name: a role and a family
  hash: "15826923391316850094"
  spec: {role: r, amiFamily: AL2023}
- name: the same family by alias, with selectors and prefixes
  hash: "15826923391316850094"
  spec:
    role: r
    amiSelectorTerms: [{alias: al2023@v20250101}]
    subnetSelectorTerms: [{id: subnet-1}]
    securityGroupSelectorTerms: [{id: sg-1}]
    capacityReservationSelectorTerms: [{id: cr-1}]
    ipPrefixCount: 2
- name: an instance profile and Bottlerocket
  hash: "6217135029757671470"
  spec: {instanceProfile: nodes, amiSelectorTerms: [{alias: bottlerocket@latest}]}
- name: Custom over an alias
  hash: "11351775164970021551"
  spec: {role: r, amiFamily: Custom, amiSelectorTerms: [{alias: windows2022@latest}]}
- name: some metadata options
  hash: "2690703195800615064"
  spec: {role: r, amiFamily: AL2, metadataOptions: {httpPutResponseHopLimit: 2}}
- name: empty maps, lists and objects
  hash: "11452208754484973823"
  spec: {role: r, amiFamily: AL2, tags: {}, kubelet: {}, blockDeviceMappings: [], networkInterfaces: [], cpuOptions: {}}
- name: explicit zeros
  hash: "3613561421701322168"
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
  hash: "5712910882366132937"
  spec: {role: r, amiFamily: AL2023, blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 2048Gi}}]}
- name: every field
  hash: "8170038951214247114"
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
