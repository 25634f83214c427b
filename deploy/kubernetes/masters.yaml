apiVersion: v1
kind: Service
metadata:
  name: redfence
spec:
  clusterIP: None
  # A master becomes ready only after a client has reached it.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: redfence-master}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redfence
spec:
  # Five masters can lose two, which leaves room for a failure during a drain.
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: redfence-master}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redfence
spec:
  # Another number takes `redfence regroup`. Never scale it.
  replicas: 5
  serviceName: redfence
  # After a majority is lost, no pod is ready until the others run. Updates still go one by one.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  # Longer than the 30 s for which cluster DNS may give clients a pod's old address.
  minReadySeconds: 35
  selector:
    matchLabels: {app.kubernetes.io/name: redfence-master}
  template:
    metadata:
      labels: {app.kubernetes.io/name: redfence-master}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: redfence-master}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: redfence-master}
      volumes:
        - {name: probe, emptyDir: {}}
      initContainers:
        - name: install-probe
          image: redfence
          command: [cp, /usr/local/bin/redfence, /probe/redfence]
          volumeMounts:
            - {name: probe, mountPath: /probe}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: redis
          image: docker.io/library/redis:7-alpine
          command: [redis-server, --requirepass, $(PASSWORD), --save, "", --maxmemory-policy, noeviction]
          envFrom:
            - configMapRef: {name: redfence}
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: redfence, key: password}
            - name: REDFENCE_MASTERS
              value: >-
                redis://:$(PASSWORD)@redfence-0.redfence:6379
                redis://:$(PASSWORD)@redfence-1.redfence:6379
                redis://:$(PASSWORD)@redfence-2.redfence:6379
                redis://:$(PASSWORD)@redfence-3.redfence:6379
                redis://:$(PASSWORD)@redfence-4.redfence:6379
          ports:
            - {name: redis, containerPort: 6379}
          volumeMounts:
            - {name: probe, mountPath: /probe, readOnly: true}
          # Ready means that it votes. The probe is a client, and catches it up.
          readinessProbe:
            exec:
              command: [sh, -c, 'exec /probe/redfence ready --timeout 3 --only "$HOSTNAME.redfence:6379"']
            periodSeconds: 5
            timeoutSeconds: 15
          # Never the probe above: a restart would begin a sit-out again.
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
