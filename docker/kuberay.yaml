# sweepd on Kubernetes, with GPU workers that scale from zero. See docs/deployment.md.
# It needs the KubeRay operator (1.4 or later),
# the two images in your registry, and a secret named `sweepd`.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: sweepd
  annotations:
    # Lets `sweepd node wrap` run the `ray start` command that KubeRay writes.
    # It also raises the limit on open files, as KubeRay's own command would have.
    ray.io/overwrite-container-cmd: "true"
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    env:
      - &token
        name: RAY_AUTH_TOKEN
        valueFrom: {secretKeyRef: {name: sweepd, key: RAY_AUTH_TOKEN}}
  headGroupSpec:
    rayStartParams: {num-cpus: "0", dashboard-host: 0.0.0.0}
    template:
      spec:
        # The autoscaler takes a pod for one Ray node, and replaces it rather than restart it.
        restartPolicy: Never
        securityContext: &user {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
        containers:
          - name: head
            image: sweepd:cpu
            command: &start
              [sweepd, node, wrap, --, bash, -c, 'eval "$KUBERAY_GEN_RAY_START_CMD"']
            env: [*token]
            resources:
              limits: {cpu: "2", memory: 8Gi}
            readinessProbe: {tcpSocket: {port: 6379}}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 60}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {node-manager-port: "6380"}
      template:
        spec:
          restartPolicy: Never
          securityContext: *user
          containers:
            - name: worker
              image: sweepd:cuda
              command: *start
              env: [*token]
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
              readinessProbe: {tcpSocket: {port: 6380}}
              livenessProbe: {tcpSocket: {port: 6380}, initialDelaySeconds: 60}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sweepd-api
spec:
  # One server to a home and a database. Scale the workers instead.
  replicas: 1
  serviceName: sweepd-api
  selector:
    matchLabels: {app: sweepd-api}
  template:
    metadata:
      labels: {app: sweepd-api}
    spec:
      securityContext:
        {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      enableServiceLinks: false
      containers:
        - name: api
          image: sweepd:cpu
          command:
            [sweepd, serve, --host, 0.0.0.0, --ray-address, "sweepd-head-svc:6379", --autoscaling]
          envFrom:
            - secretRef: {name: sweepd}
          ports:
            - containerPort: 8470
          resources:
            limits: {cpu: "2", memory: 8Gi}
          # Not /health: while work is paused, users still need to read why.
          readinessProbe: {tcpSocket: {port: 8470}}
          volumeMounts:
            - {name: home, mountPath: /data}
            - {name: objects, mountPath: /dev/shm}
      volumes:
        - name: objects
          emptyDir: {medium: Memory}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: sweepd-api
spec:
  selector: {app: sweepd-api}
  ports:
    - port: 8470
