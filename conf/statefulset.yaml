# One relay for one source, on Kubernetes. For another source, copy this file and replace shard7.
#
# NEVER RUN IN A CLUSTER. Every field was checked offline against the API models of Debian's python3-kubernetes 22.6.
# A relay was run with this relay.toml, on other addresses and another data folder, and answered both probes' paths.
# The image (conf/Dockerfile) has not been built, and the volumes, their owner and the limits are untried.
#
#   kubectl create secret generic binlog-relay-shard7 --from-file=source.password --from-file=replica.password
#   kubectl apply -f statefulset.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: binlog-relay-shard7
data:
  relay.toml: |
    name_env = "RELAY_NAME"
    server_id_env = "RELAY_SERVER_ID"
    # Below the mount, whose own folder belongs to root and may hold lost+found.
    data_dir = "/var/lib/binlog-relay/data"

    [listen]
    address = "0.0.0.0:3307"

    [http]
    address = "0.0.0.0:9307"

    [source]
    addresses_env = "RELAY_SOURCES"
    user = "repl"
    password_file = "source.password"

    [[accounts]]
    user = "replica"
    password_file = "replica.password"

    [retention]
    max_size = "80GiB"
    max_age = "7d"
---
apiVersion: v1
kind: Service
metadata:
  name: binlog-relay-shard7
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: binlog-relay
    app.kubernetes.io/instance: shard7
  ports:
    - {name: mysql, port: 3307}
    - {name: http, port: 9307}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: binlog-relay-shard7
spec:
  # Leave this at 1. Each relay needs a server id of its own, so a second one is a second StatefulSet.
  replicas: 1
  serviceName: binlog-relay-shard7
  # Otherwise a pod that never became ready, as with a wrong source, would not be replaced by a corrected one.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: binlog-relay
      app.kubernetes.io/instance: shard7
  template:
    metadata:
      labels:
        app.kubernetes.io/name: binlog-relay
        app.kubernetes.io/instance: shard7
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: relay
          # Build conf/Dockerfile, push it to your registry, and name it here.
          image: binlog-relay:0.2.0
          env:
            - {name: RELAY_NAME, value: shard7}
            - {name: RELAY_SERVER_ID, value: "9007"}
            - {name: RELAY_SOURCES, value: "db7a:3306,db7b:3306"}
          ports:
            - {name: mysql, containerPort: 3307}
            - {name: http, containerPort: 9307}
          # The heap is 1 GiB at most, and network buffers may take as much again.
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2560Mi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Stays ready while the source is down, since the stored binlogs can still be served.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/binlog-relay, readOnly: true}
            - {name: data, mountPath: /var/lib/binlog-relay}
            # Java unpacks its native libraries there.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: binlog-relay-shard7}
              - secret: {name: binlog-relay-shard7}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
