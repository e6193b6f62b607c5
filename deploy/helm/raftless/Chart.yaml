apiVersion: v2
name: raftless
description: An etcd v3 server that keeps its data in a database you already run
type: application
version: 0.1.0
appVersion: "0.1.0"
