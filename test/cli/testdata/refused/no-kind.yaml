#> error: 'an object needs both apiVersion and kind'
apiVersion: v1
metadata: {name: web}
