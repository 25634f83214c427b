# Five masters, their monitor, and a job as an example. See docs/operations.md.
# The Secret "redfence", with the key "password", is yours to create.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - masters.yaml
  - monitor.yaml
  - cronjob.yaml
images:
  - name: redfence
    newName: redfence # where you pushed the result of `make image`
    newTag: latest
configMapGenerator:
  # Give every other client the same settings.
  - name: redfence
    literals:
      - REDFENCE_MAX_TTL=60s
      # The masters store nothing, so a group whose pods all restart looks new.
      - REDFENCE_STRICT_COLD_START=true
