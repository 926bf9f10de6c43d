# An extract over a link so slow that it can be stopped between two parts.
include: [_connections.yaml, _link.yaml]
retention: { runs: 36500d, logs: 36500d, spool: 36500d, landing: 36500d, staging: 36500d }

connections:
  drops: { url: "file:drops", link: office }

tables:
  resumed:
    columns: { id: integer, v: { type: text, max_bytes: 100, overflow: truncate } }
    extract: { from: drops, file: long.csv, part_size: 4kB, max_rejected: 1 }
    publish: { to: warehouse }
