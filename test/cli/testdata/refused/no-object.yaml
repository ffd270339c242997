#> error: 'found no Kubernetes object'
# Nothing was rendered.
