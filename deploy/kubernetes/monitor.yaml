apiVersion: v1
kind: Service
metadata:
  name: redfence-monitor
  labels: {app.kubernetes.io/name: redfence-monitor}
spec:
  selector: {app.kubernetes.io/name: redfence-monitor}
  ports:
    - {name: metrics, port: 9479}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redfence-monitor
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: redfence-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: redfence-monitor}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9479"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: redfence
          args: [monitor, --listen, "0.0.0.0:9479"]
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
            - {name: metrics, containerPort: 9479}
          # Not /ready, which is about the masters: it has to be scraped when they fail.
          readinessProbe:
            tcpSocket: {port: metrics}
          livenessProbe:
            httpGet: {port: metrics, path: /metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 20m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
