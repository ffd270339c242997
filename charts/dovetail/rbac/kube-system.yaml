# The controller's rights in kube-system, wherever it runs itself.
- apiGroups: [""]
  resources: [services]
  resourceNames: [kube-dns]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [amazon-vpc-cni, cilium-config]
  verbs: [get, list, watch]
