# An example: no two runs overlap, whatever starts them. Put your own command
# after the --, in an image that has redfence too.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: redfence-example
spec:
  schedule: "0 * * * *"
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            runAsGroup: 65534
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: job
              image: redfence
              args: [run, --wait-quorum, 2m, -E, "0", example, --, sh, -c, 'echo "token $REDFENCE_TOKEN"']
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
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
