# One replica, with its store on its own volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - services.yaml
  - network-policy.yaml
labels:
  - pairs:
      app.kubernetes.io/name: pith-signer
    includeSelectors: true
configMapGenerator:
  - name: pith-signer
    files:
      - signerd.toml
