version: 1
description: A cluster with nothing in it.
timeline: [{wait: {for: 1s}}]
