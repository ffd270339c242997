#> error: 'the snapshot has version dovetail.sh/v2'
{apiVersion: dovetail.sh/v2, kind: Snapshot, recording: {}, items: []}
